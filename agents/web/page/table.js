/** Draws the trains, each with its owner's plate, and the places where the picked tile fits. */

import { CHICKENFOOT_TOES } from "../js/index.js";
import { grow } from "./branches.js";
import { all, byId, closest, html, neighbour, svg } from "./dom.js";
import { layOut } from "./layout.js";
import { isDouble, playsIn } from "./notation.js";
import { badge, domino, locomotive } from "./pieces.js";
import { capital, counted } from "./words.js";

/** @import { Branch } from "./branches.js" */
/** @import { Play } from "./notation.js" */
/** @import { Scene } from "./scene.js" */

const SMALLEST_PIPS = 21; // tiles below this unit show numerals
const TILE_AND_BADGE = 3.6; // units

const table = byId("table");
/** The trains that the person has asked to see whole. @type {Set<string>} */
const unfolded = new Set();

/** @param {Scene} scene */
export function drawTable(scene) {
  const { view, game } = scene;
  if (!view.history.length) unfolded.clear();
  const plays = playsIn(view.history.map(([, move]) => move));
  const toes = view.rules.doubles === "chickenfoot" ? CHICKENFOOT_TOES : 0;
  const trains = Object.keys(view.open_ends).map((name) => {
    const open = view.open_doubles.find(([train]) => train === name)?.[1];
    const laid = plays.filter((play) => play.train === name);
    return { name, open, laid, root: grow(game.engine, laid, toes, open) };
  });
  const roots = trains.map((train) => train.root);
  const layout = layOut(roots, table.clientWidth, table.offsetHeight - 8);
  for (const name of /** @type {const} */ (["unit", "hub", "plate"])) {
    table.style.setProperty(`--${name}`, `${layout[name]}px`);
  }
  table.style.setProperty("--rows", String(layout.rows));
  table.classList.toggle("cards", !layout.plate);
  table.classList.toggle("tight", layout.plate < 100);
  table.classList.toggle("numerals", layout.unit < SMALLEST_PIPS);
  table.replaceChildren(...trains.map((train) => drawTrain(scene, train, layout)));
  table.classList.toggle("scrolls", table.scrollHeight > table.clientHeight + 4);
  for (const track of all(".unfolded", table)) track.scrollLeft = track.scrollWidth;
  byId("engine").replaceChildren(layout.hub ? "" : engineTile(game.engine, false));
  if (layout.hub) table.append(...station(game.engine, layout.hub));
}

/**
 * @param {Scene} scene
 * @param {{name: string, open: number | undefined, laid: Play[], root: Branch}} train
 * @param {import("./layout.js").Layout} layout
 */
function drawTrain(scene, { name, open, laid, root }, layout) {
  const title = scene.words.train(name);
  const places = scene.places?.filter((play) => play.train === name) ?? [];
  const whole = unfolded.has(name);

  /** @param {Play} play */
  const tile = (play) => {
    const double = isDouble(play);
    const piece = domino([play.inner, play.outer], double && layout.plate > 0);
    piece.dataset.laid = play.move;
    piece.classList.toggle(
      "fresh",
      scene.fresh.some(([, move]) => move === play.move),
    );
    piece.classList.toggle("open", double && play.inner === open);
    return piece;
  };
  /** @param {number} count of the tiles left out */
  const fold = (count) => {
    const label = whole ? `Fold ${title}` : `Show ${counted(count, "more tile")} of ${title}`;
    const attributes = { class: "fold", "data-key": `fold ${name}`, "aria-label": label };
    return html("button", attributes, whole ? "−" : `+${count}`);
  };
  /** @param {Branch} tip */
  const end = (tip) => {
    const last = tip.plays.at(-1);
    const waiting = tip.end === open && last?.inner === last?.outer;
    const place = places.find((play) => root.tipFor(play.inner) === tip);
    const kind = waiting ? "end waiting" : "end";
    if (!place) {
      const label = `${waiting ? "open double, " : ""}needs ${tip.end}`;
      return html("span", { class: kind, role: "img", "aria-label": label }, badge(tip.end));
    }
    const label = `Play ${place.inner}-${place.outer} on ${title}`;
    const move = { "data-move": place.move, "data-key": place.move };
    return html("button", { class: kind, "aria-label": label, ...move }, badge(tip.end));
  };
  /**
   * @param {Branch} branch
   * @param {number} most
   * @returns {HTMLElement}
   */
  const run = (branch, most) => {
    const shown = branch.shown(most);
    const hidden = branch.plays.length - shown.length;
    const toes = branch.toes.map((toe) => run(toe, most));
    const beyond = toes.length ? html("div", { class: "toes" }, ...toes) : end(branch);
    return html("div", { class: "run" }, hidden > 0 && fold(hidden), ...shown.map(tile), beyond);
  };
  /** The open double and the open ends in a row, each end with its tile if there is room. */
  const ends = () => {
    const double = laid.filter((play) => play.inner === open && play.outer === open);
    const tips = root.tips().sort((a, b) => Number(b.end === open) - Number(a.end === open));
    const roomy = (tips.length + 1) * TILE_AND_BADGE <= layout.room;
    const last = tips.map((tip) => (roomy ? tip.plays.slice(-1) : []));
    const runs = tips.map((tip, at) =>
      html("div", { class: "run" }, ...last[at].map(tile), end(tip)),
    );
    return [fold(laid.length - double.length - last.flat().length), ...double.map(tile), ...runs];
  };

  const track = html("div", { class: root.toes.length ? "track" : "track rails" });
  if (whole) {
    track.append(fold(0), run(root, laid.length));
    track.classList.add("unfolded");
  } else if (layout.flat.has(root)) {
    track.append(...ends());
    track.classList.add("flat");
  } else {
    track.append(run(root, layout.plate ? root.mostThatFit(layout.room) : 2));
  }
  const attributes = { role: "group", "aria-label": capital(title), "data-train": name };
  const kind = places.length ? "train lit" : "train";
  return html("div", { class: kind, ...attributes }, plate(scene, name), track);
}

/**
 * Whose train it is, with that seat's tiles, total and marker.
 * @param {Scene} scene
 * @param {string} train
 */
function plate({ view, game, words }, train) {
  if (train === "M") {
    const name = html("b", {}, "Mexican", html("span", { class: "spare" }, " train"));
    return html("div", { class: "plate mexican" }, name, locomotive("open to everyone"));
  }
  const seat = Number(train);
  const size = view.hand_sizes[seat];
  const moving = seat === view.to_move && !game.roundOver;
  return html(
    "div",
    { class: "plate", "aria-current": moving && "true" },
    html("b", { title: words.names[seat] }, words.names[seat]),
    html("small", { class: "agent spare" }, words.agents[seat]),
    html("span", { class: size <= 2 ? "size few" : "size" }, size ? counted(size, "tile") : "out"),
    html("small", { class: "total spare" }, `total ${view.totals[seat]}`),
    view.markers.includes(seat) && locomotive("marker: open to everyone"),
  );
}

/**
 * @param {number} number
 * @param {boolean} upright
 */
function engineTile(number, upright) {
  const tile = domino([number, number], upright);
  tile.setAttribute("aria-label", `The engine, ${number}-${number}`);
  return tile;
}

/**
 * The engine, and a line from it to each plate.
 * @param {number} engine
 * @param {number} width
 */
function station(engine, width) {
  const middle = table.clientHeight / 2;
  const curves = all(".train", table).map((train) => {
    const y = train.offsetTop + train.offsetHeight / 2;
    return `M62 ${middle}Q62 ${y} ${width + 8} ${y}`;
  });
  return [
    svg("svg", { class: "lines", "aria-hidden": "true" }, svg("path", { d: curves.join("") })),
    html("div", { class: "hub" }, engineTile(engine, true)),
  ];
}

/**
 * What the person means by pointing at `target`: one place, or else just a train.
 * @param {EventTarget | null} target
 */
export function aimedAt(target) {
  const train = closest(target, ".train");
  if (!train) return null;
  const places = all("[data-move]", train);
  const place = closest(target, "[data-move]") ?? (places.length === 1 ? places[0] : null);
  return { train: train.dataset.train ?? "", move: place?.dataset.move };
}

/**
 * @param {(target: EventTarget | null) => void} aim
 * @param {() => void} redraw
 */
export function listenToTable(aim, redraw) {
  table.addEventListener("click", ({ target }) => {
    if (!closest(target, ".fold")) return aim(target);
    const train = aimedAt(target)?.train ?? "";
    if (!unfolded.delete(train)) unfolded.add(train);
    redraw();
  });
  table.addEventListener("keydown", (event) => {
    const next = neighbour(all("[data-move]", table), event);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}
