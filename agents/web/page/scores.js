/** The score sheet. */

import { all, byId, html, inPlay, openDialog, usable } from "./dom.js";
import { numbersOf } from "./notation.js";
import { domino } from "./pieces.js";

/** @import { Game } from "../js/index.js" */
/** @import { Words } from "./words.js" */

/** @param {{game: Game, words: Words}} match */
export function showScores(match) {
  openDialog("scores");
  drawScores(match);
  all("#scores .buttons > *").find(usable)?.focus();
}

/** @param {{game: Game, words: Words}} match */
export function drawScores({ game, words }) {
  const live = inPlay(); // hands are then secret until the round ends
  const { roundOver, over } = game;
  byId("scores-round").textContent = byId("round").textContent;
  byId("scores-title").textContent = roundOver ? words.result(game) : "Scores";
  const parts = [standings(game, words, roundOver || !live)];
  if (game.roundScores.length > Number(roundOver)) parts.push(byRound(game, words));
  byId("sheet").replaceChildren(...parts);
  parts[1]?.scrollTo(parts[1].scrollWidth, 0); // to the latest round
  const onward = byId("go-on");
  onward.hidden = !(live && roundOver);
  onward.textContent = byId("next").textContent;
  onward.dataset.action = byId("next").dataset.action;
  byId("look-back").hidden = onward.hidden;
  byId("keep").hidden = !(live && over);
}

/**
 * @param {(string | false)[]} headings
 * @param {HTMLElement[]} rows
 */
function table(headings, rows) {
  const cells = headings.map((text) => text !== false && html("th", { scope: "col" }, text));
  return html("table", {}, html("thead", {}, html("tr", {}, ...cells)), html("tbody", {}, ...rows));
}

/**
 * The seats, leader first.
 * @param {Game} game
 * @param {Words} words
 * @param {boolean} withHands
 */
function standings({ totals, winners, hands, roundScores, roundOver }, words, withHands) {
  /** @param {number} seat */
  const won = (seat) => Number(winners.includes(seat));
  const seats = [...totals.keys()].sort((a, b) => totals[a] - totals[b] || won(b) - won(a));
  const rows = seats.map((seat) => {
    const tiles = hands[seat].map((tile) => domino(numbersOf(tile)));
    const name = [won(seat) ? "★ " : "", words.names[seat], html("small", {}, words.agents[seat])];
    return html(
      "tr",
      { class: won(seat) ? "winner" : "" },
      html("th", { scope: "row" }, ...name),
      withHands && html("td", { class: "held" }, ...(tiles.length ? tiles : ["went out"])),
      roundOver && html("td", {}, `+${roundScores.at(-1)?.[seat]}`),
      html("td", {}, html("b", {}, String(totals[seat]))),
    );
  });
  const headings = ["Player", withHands && "Hand", roundOver && "Round", "Total"];
  return html("div", { id: "standings" }, table(headings, rows));
}

/**
 * A column for each finished round.
 * @param {Game} game
 * @param {Words} words
 */
function byRound({ round, histories, roundScores }, words) {
  const firstRound = round - histories.length + 1; // not 0 in a record of one round played alone
  const rows = words.names.map((name, seat) => {
    const cells = roundScores.map((scores) => html("td", {}, String(scores[seat])));
    return html("tr", {}, html("th", { scope: "row" }, name), ...cells);
  });
  const headings = ["Round", ...roundScores.map((_, index) => String(firstRound + index + 1))];
  const attributes = { id: "by-round", role: "group", "aria-label": "By round", tabindex: 0 };
  return html("div", attributes, table(headings, rows));
}
