/** The hand: picking a tile, turning it, and arranging by drag or by keyboard. */

import { all, byId, closest, html, inPlay, neighbour } from "./dom.js";
import { fitRack } from "./layout.js";
import { numbersOf, tileOf } from "./notation.js";
import { domino } from "./pieces.js";

/** @import { Scene } from "./scene.js" */
/** @typedef {() => import("./playing.js").Playing | null} Active the match, if it is being played */

const DRAG_START = 16; // pixels that a press may wander and still be a click

const hand = byId("hand");
/** Redraws wait while a tile is held, so that it does not vanish from under the finger. */
let pressed = false;
let stale = false;

const tiles = () => all(".tile", hand);
/** @param {HTMLElement} button */
const turnedOf = (button) => button.dataset.turned ?? "";

/** @param {Scene} scene */
export function drawRack(scene) {
  stale = pressed;
  if (pressed) return;
  const { view, words, rack, playable } = scene;
  const dealt = Number(view.rules.hand_size);
  // In a record the hand changes at every step, and must not shift the buttons.
  const held = inPlay() ? rack.length : Math.max(rack.length, dealt);
  const { unit, height } = fitRack(held, dealt, hand.clientWidth);
  hand.style.setProperty("--unit", `${unit}px`);
  hand.style.minHeight = `${height}px`;
  hand.classList.toggle("choosing", playable.length > 0);
  const whose = view.seat === words.you ? "Your" : `${words.names[view.seat]}'s`;
  hand.setAttribute("aria-label", `${whose} hand`);
  hand.replaceChildren(...rack.map((turned) => tileButton(turned, scene)));
  const first = all(".playable", hand)[0] ?? tiles()[0];
  first?.setAttribute("tabindex", "0");
}

/**
 * @param {string} turned
 * @param {Scene} scene
 */
function tileButton(turned, { view, chain = [], playable, picked, labels = {} }) {
  const tile = tileOf(turned);
  const [lastSeat, lastMove] = view.history.at(-1) ?? [];
  const justDrawn = lastSeat === view.seat && lastMove === "draw" && tile === view.drawn.at(-1);
  const signs = [];
  if (playable.includes(tile)) signs.push("playable");
  if (justDrawn) signs.push("drawn");
  if (chain.includes(tile)) signs.push("chained");
  const attributes = {
    class: ["tile", ...signs].join(" "),
    "aria-label": [turned, ...signs, labels[tile]].filter(Boolean).join(", "),
    "data-label": labels[tile] ?? (justDrawn && "new"),
    "aria-pressed": String(tile === picked),
    "data-key": tile,
    "data-turned": turned,
    tabindex: -1,
  };
  return html("button", attributes, domino(numbersOf(turned)));
}

/**
 * @param {Active} active
 * @param {() => void} redraw
 */
export function listenToRack(active, redraw) {
  hand.addEventListener("click", ({ target }) => {
    const tile = closest(target, ".tile")?.dataset.key;
    if (tile) active()?.pick(tile);
  });
  hand.addEventListener("contextmenu", (event) => {
    const tile = closest(event.target, ".tile")?.dataset.key;
    if (!tile || !inPlay()) return;
    event.preventDefault();
    if (!pressed) active()?.turn(tile); // a finger that rests on a tile is about to drag it
  });
  hand.addEventListener("focusout", ({ target }) => {
    closest(target, ".tile")?.classList.remove("after-skip");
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
    const mainButton = event.button === 0 && !event.ctrlKey; // on a Mac, Ctrl makes a right click
    if (button && inPlay() && !pressed && mainButton) press(button, event, active, redraw);
  });
}

/**
 * Follow a press until it ends, as a click or as a drag.
 * @param {HTMLElement} button
 * @param {PointerEvent} start
 * @param {Active} active
 * @param {() => void} redraw
 */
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
    if (!ghost) {
      setTimeout(() => stale && redraw(), 100);
      return;
    }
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
