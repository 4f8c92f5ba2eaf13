/** The hand: picking a tile, and arranging by drag or by keyboard. */

import { all, byId, closest, html, inPlay, neighbour } from "./dom.js";
import { fitRack } from "./layout.js";
import { numbersOf, tileOf } from "./notation.js";
import { domino } from "./pieces.js";

const DRAG_START = 16; // pixels that a press may wander and still be a click

const hand = byId("hand");
/** Redraws wait while a tile is held, so that it does not vanish from under the finger. */
let pressed = false;
let stale = false;

const tiles = () => all(".tile", hand);
/** @param {HTMLElement} button */
const turnedOf = (button) => button.dataset.turned ?? "";

/** @param {import("./scene.js").Scene} scene */
export function drawRack({ view, words, rack, chain = [], playable, picked, labels }) {
  stale = pressed;
  if (pressed) return;
  const dealt = Number(view.rules.hand_size);
  // In a record the hand changes at every step, and must not shift the buttons.
  const held = inPlay() ? rack.length : Math.max(rack.length, dealt);
  const { unit, height } = fitRack(held, dealt, hand.clientWidth);
  hand.style.setProperty("--unit", `${unit}px`);
  hand.style.minHeight = `${height}px`;
  hand.classList.toggle("choosing", playable.length > 0);
  hand.ariaLabel = view.seat === words.you ? "Your hand" : `${words.names[view.seat]}'s hand`;
  const drawn = view.history.at(-1)?.join() === `${view.seat},draw` && view.drawn.at(-1);
  const buttons = rack.map((turned) => {
    const tile = tileOf(turned);
    const signs = { playable: playable.includes(tile), drawn: tile === drawn };
    const kinds = Object.entries({ ...signs, chained: chain.includes(tile) });
    const shown = kinds.filter(([, applies]) => applies).map(([kind]) => kind);
    const attributes = {
      class: ["tile", ...shown].join(" "),
      "aria-label": [turned, ...shown].concat(labels?.[tile] ?? []).join(", "),
      "data-label": labels?.[tile] ?? (tile === drawn && "new"),
      "aria-pressed": String(tile === picked),
      "data-key": tile,
      "data-turned": turned,
      tabindex: -1,
    };
    return html("button", attributes, domino(numbersOf(turned)));
  });
  hand.replaceChildren(...buttons);
  (all(".playable", hand)[0] ?? buttons[0])?.setAttribute("tabindex", "0");
}

/** @param {() => import("./playing.js").Playing | null} active @param {() => void} redraw */
export function listenToRack(active, redraw) {
  hand.addEventListener("click", ({ target }) => {
    const tile = closest(target, ".tile")?.dataset.key;
    if (tile) active()?.pick(tile);
  });
  hand.addEventListener("focusin", ({ target }) => {
    for (const button of tiles()) button.tabIndex = button === target ? 0 : -1;
  });
  hand.addEventListener("keydown", (event) => {
    const buttons = tiles();
    const next = neighbour(buttons, event);
    const button = closest(event.target, ".tile");
    if (!next || !button || !inPlay()) return;
    event.preventDefault();
    if (!event.shiftKey) return next.focus();
    const rack = buttons.filter((other) => other !== button).map(turnedOf);
    rack.splice(buttons.indexOf(next), 0, turnedOf(button));
    active()?.arrange(rack, turnedOf(button));
  });
  hand.addEventListener("pointerdown", (event) => {
    const button = closest(event.target, ".tile");
    if (button && inPlay() && !pressed && event.button === 0) press(button, event, active, redraw);
  });
}

/** Follow a press until it ends, as a click or as a drag. @param {HTMLElement} button @param {PointerEvent} start @param {() => import("./playing.js").Playing | null} active @param {() => void} redraw */
function press(button, start, active, redraw) {
  const following = new AbortController();
  const order = () => tiles().map(turnedOf);
  const before = order();
  /** @type {HTMLElement?} */
  let ghost = null;
  pressed = true;

  /** @param {PointerEvent} event */
  const move = ({ clientX: x, clientY: y }) => {
    if (!ghost) {
      if (Math.hypot(x - start.clientX, y - start.clientY) < DRAG_START) return;
      ghost = html("div", { class: "ghost" }, domino(numbersOf(turnedOf(button))));
      ghost.style.setProperty("--unit", hand.style.getPropertyValue("--unit"));
      document.body.append(ghost);
      button.classList.add("lifted");
      active()?.lift(tileOf(turnedOf(button)));
    }
    ghost.style.translate = `${x}px ${y}px`;
    const over = closest(document.elementFromPoint(x, y), ".tile");
    if (!over || over === button) return;
    if (tiles().indexOf(over) < tiles().indexOf(button)) over.before(button);
    else over.after(button);
  };
  /** @param {PointerEvent} event */
  const end = (event) => {
    following.abort();
    pressed = false;
    // After the click that may follow, which needs its button.
    if (!ghost) return void setTimeout(() => stale && redraw(), 100);
    ghost.remove();
    const target = document.elementFromPoint(event.clientX, event.clientY);
    if (event.type === "pointercancel") return active()?.aim(null);
    if (!closest(target, "#table") && String(order()) !== String(before)) {
      active()?.arrange(order(), turnedOf(button));
    } else {
      active()?.aim(target);
    }
  };
  const { signal } = following;
  addEventListener("pointermove", move, { signal });
  addEventListener("pointerup", end, { signal });
  addEventListener("pointercancel", end, { signal });
}
