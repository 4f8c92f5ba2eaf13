/** A seat's costliest moves of one round, each on the table as it stood. */

import { byId } from "./dom.js";
import { bestFirst } from "./match.js";
import { playIn, tileOf } from "./notation.js";
import { drawScene, focusNextStep } from "./scene.js";
import { costsOf } from "./thinking.js";
import { costText, counted } from "./words.js";

/** @import { Game } from "../js/index.js" */
/** @import { Cost } from "./thinking.js" */
/** @typedef {{made: number, view: import("../js/index.js").View, played: string}} Choice */
/** @typedef {Choice & {better: string, cost: Cost}} Mistake */

/**
 * Where the seat had two moves or more in the game's last round.
 * @param {Game} game
 * @param {number} seat
 */
function choicesOf(game, seat) {
  const replay = game.at(game.round, 0);
  /** @type {Choice[]} */
  const choices = [];
  for (const [made, [mover, played]] of (game.histories.at(-1) ?? []).entries()) {
    const chose = mover === seat && played !== "penalty" && replay.legalMoves().length > 1;
    if (chose) choices.push({ made, view: replay.view(seat), played });
    replay.play(played);
  }
  return choices;
}

/**
 * The costliest first, without those whose interval includes 0; or how many have been checked.
 * @param {Choice[]} choices
 */
function mistakesAmong(choices) {
  /** @type {Mistake[]} */
  const mistakes = [];
  for (const [checked, choice] of choices.entries()) {
    // The second look has its own seed, so that the luck that made a suspect does not count.
    for (const seed of [0, 1]) {
      const costs = costsOf(choice.view, seed);
      if (!costs) return checked;
      const cost = costs.find(({ move }) => move === choice.played);
      if (!cost || cost.pips <= cost.pips_ci) break;
      if (seed) mistakes.push({ ...choice, better: costs[0].move, cost });
    }
  }
  return mistakes.sort((a, b) => b.cost.pips - a.cost.pips);
}

export class Reviewing {
  mode = "reviewing";
  #choices;
  #index = 0;

  /** @param {{game: Game, words: import("./words.js").Words, seat: number}} match */
  constructor({ game, words, seat }) {
    this.match = { game, words, seat };
    this.#choices = choicesOf(game, seat);
  }

  /** @type {Record<string, (value: string) => void>} */
  actions = {
    back: () => this.#go(-1),
    forward: () => this.#go(1),
  };

  start() {
    this.draw();
  }

  stop() {}

  /** @param {number} step */
  #go(step) {
    this.#index += step;
    this.draw();
  }

  draw() {
    const { words, seat } = this.match;
    const found = mistakesAmong(this.#choices);
    const mistakes = typeof found === "number" ? [] : found;
    const mistake = mistakes.at(this.#index);
    const next = byId("next-mistake", HTMLButtonElement);
    const waited = next.disabled;
    byId("last-mistake", HTMLButtonElement).disabled = !this.#index;
    next.disabled = this.#index + 1 >= mistakes.length;
    const game = mistake
      ? this.match.game.at(this.match.game.round, mistake.made)
      : this.match.game;
    const view = game.view(seat);
    const played = mistake && playIn(mistake.played);
    const better = mistake && playIn(mistake.better);
    /** @type {Record<string, string>} */
    const labels = {};
    if (played) labels[played.tile] = "played";
    if (better) labels[better.tile] = "better";
    const { rack, length } = bestFirst(game, seat);
    drawScene({
      game,
      view,
      words,
      fresh: view.history.slice(-1),
      rack,
      chain: rack.slice(0, length).map(tileOf),
      playable: Object.keys(labels),
      picked: better?.tile,
      places: better ? [better] : [],
      labels,
      prompt: mistake ? this.#verdict(mistake, mistakes.length) : this.#summary(found),
    });
    const onDone = document.activeElement?.matches("[data-action=resume]");
    if (waited && !next.disabled && onDone) focusNextStep();
  }

  /**
   * @param {Mistake} mistake
   * @param {number} count
   */
  #verdict({ played, better, cost }, count) {
    const { words, seat } = this.match;
    const [deed] = words.turns([[seat, played]]);
    const play = playIn(better);
    const other = play ? words.laid(play, seat) : `to ${better}`;
    return `${this.#index + 1} of ${count}: ${deed} Better was ${other}, by ${costText(cost)} pips.`;
  }

  /** @param {number | Mistake[]} found */
  #summary(found) {
    const { words, seat } = this.match;
    const who = seat === words.you ? "you" : words.names[seat];
    const choices = `${counted(this.#choices.length, "choice")} by ${who}`;
    if (typeof found === "number") return `Playing out ${found + 1} of ${choices}…`;
    return `Of ${choices} in this round, none was found to lose pips.`;
  }
}
