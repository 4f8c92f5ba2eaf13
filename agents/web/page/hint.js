/** A hint: a button for each legal move, with what the move costs. */

import { data } from "./data.js";
import { all, byId, html, neighbour } from "./dom.js";
import { playIn } from "./notation.js";
import { domino } from "./pieces.js";
import { capital, costText, printable } from "./words.js";

/** @import { Cost } from "./thinking.js" */
/** @import { Words } from "./words.js" */

export const HINT_EXPLAINED =
  "Pips that each move loses against the best, on average, ± the margin of error.";

const hint = byId("hint");

/**
 * @param {Cost[]} costs none while there is no hint to show
 * @param {Words} words
 */
export function drawHint(costs, words) {
  hint.replaceChildren(...costs.map((cost) => moveButton(cost, words)));
  hint.hidden = costs.length === 0;
  byId("percentages").hidden = hint.hidden;
}

/**
 * @param {Cost} cost
 * @param {Words} words
 */
function moveButton(cost, words) {
  const { move, probability } = cost;
  const play = playIn(move);
  const place = play ? `on ${words.briefly(play.train)}` : capital(move);
  const percentage = probability < 0.005 ? "<1%" : `${Math.round(100 * probability)}%`;
  return html(
    "button",
    { "data-action": "follow", "data-key": `hint ${move}`, value: move },
    !!play && domino([play.inner, play.outer], false),
    html(
      "span",
      {},
      `${place} `,
      html("small", {}, percentage),
      " ",
      html("b", {}, costText(cost)),
    ),
  );
}

/** The arrows lead along the moves, and down to the rack. */
export function listenToHint() {
  byId("percentages").textContent =
    `A percentage is the chance that ${printable(data.adviser)} would choose the move.`;
  hint.addEventListener("keydown", (event) => {
    const [onRack] = all('#hand [tabindex="0"]');
    const next = event.key === "ArrowDown" ? onRack : neighbour(all("button", hint), event);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}
