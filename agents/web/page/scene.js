/** Draws one moment of a match: the heading, the table, the prompt and the rack. */

import { data } from "./data.js";
import { all, byId, html, inDialog, inPlay, usable } from "./dom.js";
import { playsIn } from "./notation.js";
import { domino } from "./pieces.js";
import { drawRack } from "./rack.js";
import { drawScores } from "./scores.js";
import { drawTable } from "./table.js";
import { costsOf } from "./thinking.js";
import { capital, costText, printable } from "./words.js";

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
  const focused = /** @type {HTMLElement?} */ (document.activeElement)?.dataset.key;
  const hintWasHidden = byId("hint").hidden;
  drawHeading(scene);
  const costs = scene.hint ? costsOf(scene.game.view(scene.game.seat)) : undefined;
  const prompt = costs ? "Pips lost:" : scene.hint ? "Playing the moves out…" : scene.prompt;
  const parts = prompt.split(/(\d+-\d+)/).map((text, at) => (at % 2 ? html("b", {}, text) : text));
  // A live region speaks again whenever it is written.
  if (byId("prompt").textContent !== prompt) byId("prompt").replaceChildren(...parts);
  for (const button of all("#bar > button")) button.hidden = !scene.buttons?.includes(button.id);
  drawHint(scene, costs);
  drawRack(scene);
  drawTable(scene);
  // The match goes on behind a dialog.
  const turns = scene.words.turns(scene.view.history).reverse();
  byId("log").replaceChildren(...turns.map((turn) => html("li", {}, turn)));
  if (byId("scores", HTMLDialogElement).open) drawScores(scene);
  if (focused) all(`[data-key="${focused}"]`)[0]?.focus({ preventScroll: true });
  if (hintWasHidden && inPlay()) all("#hint button").find(usable)?.focus();
  if (!inDialog() && !usable(document.activeElement)) focusNextStep();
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

/** A button for each legal move. @param {Scene} scene @param {import("./thinking.js").Cost[]} [costs] */
function drawHint({ words, hint = false }, costs = []) {
  const buttons = costs.map((cost) => {
    const { move, probability } = cost;
    const [play] = playsIn([move]);
    const share = probability < 0.005 ? "<1%" : `${Math.round(100 * probability)}%`;
    const liking = html("small", { title: `How much ${printable(data.adviser)} likes it` }, share);
    const place = play ? `on ${words.briefly(play.train)} ` : `${capital(move)} `;
    return html(
      "button",
      { "data-action": "follow", "data-key": `hint ${move}`, value: move },
      !!play && domino([play.inner, play.outer], false),
      html("span", {}, place, liking, " ", html("b", {}, costText(cost))),
    );
  });
  byId("hint").replaceChildren(...buttons);
  byId("hint").hidden = !buttons.length;
  byId("advise").ariaPressed = String(hint);
}

/** Tell a screen reader. @param {string[]} sentences */
export function speak(...sentences) {
  byId("spoken").textContent = sentences.join(" ");
}
