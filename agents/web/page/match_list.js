/** The list of saved matches, each with its buttons. main.js acts on them. */

import { all, byId, html, openDialog, usable } from "./dom.js";
import { canGoOn, personIn } from "./match.js";
import { anyUnsaved, readSave, savedKeys } from "./saves.js";
import { wasRefused } from "./storage.js";
import { capital, counted, printable } from "./words.js";

/**
 * @typedef {object} Outline the fields of a record that the list shows
 * @property {string[]} players
 * @property {Record<string, unknown>} notes
 * @property {import("../js/index.js").Rules} rules
 * @property {{moves: string[]}[]} rounds
 * @property {number[]} totals
 * @property {number[]} winners
 */

/** @typedef {{title: string, details: string[], canContinue: boolean, canReview: boolean}} Summary */

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function showMatchList() {
  drawMatchList();
  openDialog("matches");
  focusMatchList();
}

export function focusMatchList() {
  all("#matches button").find(usable)?.focus();
}

export function drawMatchList() {
  const rows = savedKeys().map(row);
  byId("match-list").replaceChildren(...rows);
  byId("no-matches").hidden = rows.length > 0;
  byId("storage-refused").hidden = !anyUnsaved();
}

/**
 * It does not replay the match, which would be slow for a long list.
 * @param {string} key
 * @returns {Summary}
 */
export function summaryOf(key) {
  try {
    const save = /** @type {import("./saves.js").Save} */ (readSave(key));
    /** @type {Outline} */
    const record = JSON.parse(save.record);
    const { players, rules, rounds, totals, winners } = record;
    const person = personIn(record);
    const others = new Set(players.filter((_, seat) => seat !== person).map(printable));
    const over = winners.length > 0;
    const outcome = winners.includes(person) ? "Won" : "Lost";
    const progress = over ? outcome : `Round ${save.round + 1} of ${rules.rounds}`;
    const details = [
      `${counted(players.length, "player")}, double\u2011${rules.highest_double}`,
      counted(rounds.flatMap(({ moves }) => moves).length, "move"),
      `your total ${totals[person]}`,
    ];
    if (save.time) details.push(dates.format(save.time).replaceAll(" ", "\u00a0"));
    return {
      title: `${progress} against ${[...others].join(", ")}`,
      details,
      canContinue: !over && canGoOn(record),
      canReview: true,
    };
  } catch {
    const title = "A match that cannot be read";
    return { title, details: [], canContinue: false, canReview: false };
  }
}

/** @param {string} key */
function row(key) {
  const { title, details, canContinue, canReview } = summaryOf(key);
  /** @param {string} verb */
  const button = (verb) =>
    html("button", { type: "button", "data-action": `${verb}Saved`, value: key }, capital(verb));
  return html(
    "li",
    {},
    html("b", {}, title),
    key === history.state && " (on the table)",
    wasRefused(key) && html("span", { class: "fault" }, " Not saved"),
    html("small", {}, details.join(" · ")),
    html(
      "div",
      { role: "group", "aria-label": title },
      canContinue && button("continue"),
      canReview && button("review"),
      button("download"),
      button("delete"),
    ),
  );
}
