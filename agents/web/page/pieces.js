/** Dominoes, markers and the numbers at open ends. Their size is the CSS variable `--unit`. */

import { html, svg } from "./dom.js";

// For each number, the colour of its pips.
const COLOURS = `#5c6670 #0b84b8 #268a36 #e0312f #8a5426 #1f45c4 #b58000 #9437c9 #00897b #2a2a38
  #e05e08 #9c1544 #607d9c #d93a90 #6b870c #4a2a8a #0b5d3b #ab6550 #085c7a`.split(/\s+/);
// The same for numerals, darkened to a contrast of 4.5 even on a dimmed tile.
const INKS = `#5c6670 #09719d #227a30 #ca2c2a #8a5426 #1f45c4 #8b6300 #9437c9 #00776b #2a2a38
  #b24b06 #9c1544 #536c87 #bc327d #5a720a #4a2a8a #0b5d3b #985a47 #085c7a`.split(/\s+/);

// For each number, its pips on a grid, row by row.
const PIPS = `... ... ...,... .o. ...,..o ... o..,..o .o. o..,o.o ... o.o,o.o .o. o.o,ooo ... ooo,
  ooo .o. ooo,ooo o.o ooo,ooo ooo ooo,oooo o..o oooo,oooo ooo oooo,oooo oooo oooo,oooo ooooo oooo,
  ooooo oooo ooooo,ooooo ooooo ooooo,oooo oooo oooo oooo,ooo oooo ooo oooo ooo,
  oooo ooo oooo ooo oooo`.split(/,\s*/);

// By the size of the grid: the width of a pip, and how far the outer ones are from the middle.
/** @type {Record<number, number[]>} */
const SPACING = { 3: [20, 25.5], 4: [16, 30], 5: [13, 32] };

/**
 * Half a tile, 100 across and centred on 0.
 * @param {number} number
 * @param {boolean} upright
 */
function half(number, upright) {
  const rows = PIPS[number].split(" ");
  const across = Math.max(...rows.map((row) => row.length));
  const [width, reach] = SPACING[Math.max(across, rows.length)];
  const dots = rows.flatMap((marks, row) =>
    [...marks].map((mark, column) => {
      const x = (reach * (2 * column + 1 - marks.length)) / (across - 1);
      const y = reach * ((2 * row) / (rows.length - 1) - 1);
      return mark === "o" ? `M${upright ? [-y, x] : [x, y]}h0` : "";
    }),
  );
  return [
    svg("path", {
      class: "pips",
      d: dots.join(""),
      stroke: COLOURS[number],
      "stroke-width": width,
    }),
    svg("text", { y: 24, fill: INKS[number] }, String(number)),
  ];
}

/**
 * A tile with its first number on the left or on top.
 * @param {number[]} numbers none for its back
 */
export function domino(numbers, upright = true) {
  const [width, height] = upright ? [100, 200] : [200, 100];
  const face = numbers.map((number, index) => {
    const along = 50 + 100 * index;
    const transform = `translate(${upright ? [50, along] : [along, 50]})`;
    return svg("g", { transform, "aria-hidden": "true" }, ...half(number, upright));
  });
  const line = numbers.length
    ? svg("path", { class: "divider", d: upright ? "M14 100h72" : "M100 14v72" })
    : svg("path", { class: "emblem", d: "M50 78l20 22l-20 22l-20-22z" });
  const attributes = {
    class: upright ? "domino upright" : "domino",
    viewBox: `0 0 ${width} ${height}`,
    role: "img",
    "aria-label": numbers.join("-") || "a hidden tile",
  };
  return svg("svg", attributes, line, ...face);
}

/**
 * The number that an open end needs, on that number's colour.
 * @param {number} number
 */
export function badge(number) {
  const element = html("span", { class: "badge" }, String(number));
  element.style.background = INKS[number];
  return element;
}

/**
 * A little engine, which is the marker.
 * @param {string} label
 */
export function locomotive(label) {
  const cab = "M4 12h60v14h-8v18h12v-4a9 9 0 0 1 18 0v4h13l-7-32h28l-7 32q15 2 15 18v16l14 28h-22";
  const body = `${cab}l-3-22H12V26H4zM23 32v20h22V32z`;
  const wheels = [
    [34, 21],
    [76, 13],
    [105, 13],
  ].map(([cx, r]) => svg("circle", { cx, cy: 112 - r, r }));
  return svg(
    "svg",
    { class: "locomotive", viewBox: "0 0 144 120", role: "img" },
    svg("title", {}, label),
    svg("path", { d: body, "fill-rule": "evenodd" }),
    ...wheels,
  );
}
