/** Draws one moment of a match: the heading, the table, the prompt and the rack. */

import { all, byId, focusedKey, focusOn, html, inDialog, inPlay, isOpen, usable } from "./dom.js";
import { drawHint, HINT_EXPLAINED } from "./hint.js";
import { domino } from "./pieces.js";
import { drawRack } from "./rack.js";
import { drawScores } from "./scores.js";
import { drawTable } from "./table.js";
import { costsOf } from "./thinking.js";

/**
 * @typedef {object} Scene
 * @property {import("../js/index.js").Game} game
 * @property {import("../js/index.js").View} view of the seat whose hand is on the rack
 * @property {import("./words.js").Words} words
 * @property {import("../js/index.js").Event[]} fresh the last moves, which stand out
 * @property {string[]} rack the hand in order, each tile turned as it stands
 * @property {string[]} [chain] the tiles that the line runs under
 * @property {string[]} playable
 * @property {string?} [picked]
 * @property {import("./notation.js").Play[]} [places] where the picked tile fits
 * @property {Record<string, string>} [labels] a word under some of the tiles
 * @property {string} prompt
 * @property {boolean} [hint] whether to price the moves
 * @property {string[]} [buttons] the ids of those in the bar that apply
 */

/** @param {Scene} scene */
export function drawScene(scene) {
  const { game, view, words, hint = false, buttons = [] } = scene;
  const focused = focusedKey();
  const costs = hint ? costsOf(game.view(game.seat)) : undefined;
  drawHeading(scene);
  if (hint) drawPrompt(costs ? HINT_EXPLAINED : "Playing the moves out…");
  else drawPrompt(scene.prompt);
  for (const button of all("#bar > button")) button.hidden = !buttons.includes(button.id);
  byId("advise").setAttribute("aria-pressed", String(hint));
  drawHint(costs ?? [], words);
  drawRack(scene);
  drawTable(scene);
  // The match goes on behind a dialog.
  const turns = words.turns(view.history).reverse();
  byId("log").replaceChildren(...turns.map((turn) => html("li", {}, turn)));
  if (isOpen("scores")) drawScores(scene);
  focusOn(focused);
  if (!inDialog() && !usable(document.activeElement)) focusNextStep();
}

/** @param {string} text */
function drawPrompt(text) {
  const prompt = byId("prompt");
  if (prompt.textContent === text) return; // a live region speaks again whenever it is written
  const parts = text.split(/(\d+-\d+)/); // words and tiles by turns
  prompt.replaceChildren(...parts.map((part, at) => (at % 2 ? html("b", {}, part) : part)));
}

/** Put the keyboard where Enter carries the match on. */
export function focusNextStep() {
  const steps = inPlay()
    ? ["#table [data-move]", "#hand .playable", "#bar > button"]
    : ["[data-action=forward]", "[data-action=resume]"];
  steps
    .flatMap((selector) => all(selector))
    .find(usable)
    ?.focus();
}

/** @param {Scene} scene */
function drawHeading({ view, words, fresh }) {
  byId("round").textContent = `Round ${view.round + 1} of ${view.rules.rounds}`;
  const news = view.history.length ? words.turns(fresh).slice(-3) : [words.opening(view)];
  byId("news").replaceChildren(...news.map((turn) => html("span", {}, turn, " ")));
  const backs = Array.from({ length: Math.min(view.boneyard_size || 1, 3) }, () => domino([]));
  byId("boneyard").replaceChildren(
    html("b", {}, String(view.boneyard_size)),
    html("small", {}, " in the boneyard"),
    html("span", { "aria-hidden": "true", class: !view.boneyard_size && "empty" }, ...backs),
  );
}

/**
 * Tell a screen reader.
 * @param {string[]} sentences
 */
export function speak(...sentences) {
  byId("spoken").textContent = sentences.join(" ");
}
