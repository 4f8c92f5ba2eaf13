/** A match, played move by move. The engine has the rules; this keeps the deals and the moves. */

import { State } from "./core.js";
import { readDeck, writeDeal } from "./deals.js";
import { blame, checkInt, InputError, listOf, quote, range } from "./input.js";
import { bitsOf, moveText, readMove, tilesIn, tileText, unpackPlay } from "./notation.js";
import { readRules } from "./rules.js";
import { DRAW, ILLEGAL, MEXICAN, NO_TRAIN, NUMBERS, ROUND_OVER } from "./tables.js";
import { derivedFields, VIEW_FORMAT } from "./view.js";

/** @import { Event } from "./index.js" */

export const RECORD_FORMAT = "mexitrain-record";

export class Game {
  #core;
  #state;
  /** The `only_round` and `starter` of a round played alone. */
  #lone;
  /** @type {number[]} */
  #rounds;
  /** @type {number[][]} */
  #decks;
  /** Who took each tile that has left the boneyard. @type {number[]} */
  #drawers = [];
  /** @type {Event[][]} */
  #histories = [];
  /** @type {number[][]} */
  #scores = [];

  /** @param {import("./core.js").Core} core @param {import("./index.js").GameOptions} options */
  constructor(core, { rules: given, seed, deals, onlyRound, starter }) {
    const rules = Object.freeze(readRules(given));
    /** @readonly */
    this.rules = /** @type {import("./index.js").FullRules} */ (rules);
    this.#core = core;
    this.#state = new State(rules);
    this.#rounds = range(rules.rounds);
    if (onlyRound !== undefined) {
      this.#rounds = [checkInt("only_round", onlyRound, 0, rules.rounds - 1)];
    } else if (starter !== undefined) {
      throw new InputError("starter needs only_round: in a match the seats start in turn");
    }
    checkInt("starter", starter ?? 0, 0, rules.num_players - 1);
    this.#lone = { onlyRound, starter };
    const stream = readSeed(seed);
    const listed = deals === undefined ? null : listOf("deals", deals, this.#rounds.length);
    this.#decks = this.#rounds.map((round, index) => {
      if (listed)
        return blame(`the deal of round ${round}`, () => readDeck(rules, round, listed[index]));
      core.call("begin_round", this.#state, stream, 1, round, 0, 0);
      return [...this.#state.array("deck")];
    });
    this.#beginRound();
  }

  get seat() {
    return this.#state.get("table.seat");
  }

  get round() {
    return this.#state.get("table.round");
  }

  get engine() {
    return this.#state.get("table.engine");
  }

  get roundOver() {
    return this.#state.get("table.phase") === ROUND_OVER;
  }

  get over() {
    return this.#scores.length === this.#rounds.length;
  }

  get hands() {
    return range(this.rules.num_players).map((seat) => this.#hand(seat));
  }

  get histories() {
    return this.#histories.map((history) => [...history]);
  }

  get roundScores() {
    return this.#scores.map((scores) => [...scores]);
  }

  get totals() {
    return this.#state.bySeat("sheet.totals");
  }

  get winners() {
    return this.over ? bitsOf(this.#core.call("winners", this.#state)) : [];
  }

  legalMoves() {
    return this.#core.moves("list_moves", this.#state).map(moveText);
  }

  /** @param {string} moveOrTile */
  whyNot(moveOrTile) {
    try {
      this.#fitting(moveOrTile);
      return null;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return error.message.replace(/^cannot [^:]*: /, "");
    }
  }

  /** @param {string} move */
  play(move) {
    const taken = this.#state.get("next_draw");
    const isPenalty = String(move).trim().toLowerCase() === "penalty";
    const [seat, text] = isPenalty ? this.#penalize() : this.#move(move);
    this.#histories.at(-1)?.push(/** @type {Event} */ (Object.freeze([seat, text])));
    this.#drawers.push(...Array(this.#state.get("next_draw") - taken).fill(seat));
    if (this.roundOver) this.#scores.push(this.#state.bySeat("sheet.scores"));
  }

  nextRound() {
    if (this.over) throw new InputError("the match is over");
    if (!this.roundOver) throw new InputError(`round ${this.round} has not ended`);
    this.#beginRound();
  }

  /** @param {number} seat @returns {import("./index.js").View} */
  view(seat) {
    checkInt("seat", seat, 0, this.rules.num_players - 1);
    const { rules, histories } = this;
    const state = this.#state;
    const boneyard = state.array("deck").subarray(rules.num_players * rules.hand_size);
    return {
      format: VIEW_FORMAT,
      version: 1,
      rules: { ...rules },
      seat,
      round: this.round,
      rounds_left: state.get("table.rounds_left"),
      starter: state.get("table.starter"),
      first_seat: state.get("table.first_seat"),
      engine_draws: state.get("table.engine_draws"),
      engine: this.engine,
      hand: this.#hand(seat),
      drawn: this.#drawers.flatMap((drawer, at) => (drawer === seat ? tileText(boneyard[at]) : [])),
      ...derivedFields(this.#core, state, seat),
      round_scores: this.roundScores,
      earlier_totals: Array(rules.num_players).fill(0),
      history: histories[histories.length - 1],
      past_rounds: histories.slice(0, -1),
    };
  }

  /** @param {number} seat */
  bestTrain(seat) {
    checkInt("seat", seat, 0, this.rules.num_players - 1);
    const ends = this.#state.array("table.ends")[seat];
    return this.#core.moves("plan_train", this.#state, seat, ends).map(moveText);
  }

  /** @param {number} round @param {number} moves */
  at(round, moves) {
    const last = checkInt("round", round, this.#rounds[0], this.round) - this.#rounds[0];
    checkInt("moves", moves, 0, this.#histories[last].length);
    const deals = this.#decks.map((deck) => writeDeal(this.rules, deck));
    const twin = new Game(this.#core, { rules: this.rules, deals, ...this.#lone });
    for (const history of this.#histories.slice(0, last)) {
      for (const [, move] of history) twin.play(move);
      twin.nextRound();
    }
    for (const [, move] of this.#histories[last].slice(0, moves)) twin.play(move);
    return twin;
  }

  /** @param {string[]} players @param {Record<string, unknown>} [notes] */
  record(players, notes = {}) {
    const fields = {
      format: RECORD_FORMAT,
      version: 1,
      rules: this.rules,
      players: checkPlayers(players, this.rules.num_players),
      only_round: this.#lone.onlyRound,
      starter: this.#lone.starter,
      rounds: this.#decks.map((deck, index) => ({
        ...writeDeal(this.rules, deck),
        moves: this.#histories[index]?.map(([, move]) => move) ?? [],
        scores: this.#scores[index],
      })),
      totals: this.totals,
      winners: this.winners,
      notes,
    };
    return `${JSON.stringify(fields)}\n`;
  }

  /** @param {number} seat */
  #hand(seat) {
    return tilesIn(this.#state.array("hands").subarray(seat * NUMBERS));
  }

  #beginRound() {
    const index = this.#histories.length;
    const seats = this.rules.num_players;
    const round = this.#rounds[index];
    const starter = this.#lone.starter ?? round % seats;
    this.#state.array("deck").set(this.#decks[index]);
    const left = this.#rounds.length - 1 - index;
    this.#core.call("begin_round", this.#state, 0n, 0, round, starter, left);
    this.#histories.push([]);
    const draws = range(this.#state.get("table.engine_draws"));
    this.#drawers = draws.map((draw) => (starter + draw) % seats);
  }

  /** @returns {Event} */
  #penalize() {
    const seat = this.#core.call("try_penalty", this.#state);
    if (seat !== ILLEGAL) return [seat, "penalty"];
    throw new InputError("no penalty is due: nobody has just played down to one tile");
  }

  /** @param {string} move @returns {Event} */
  #move(move) {
    const seat = this.seat;
    const fits = this.#fitting(move);
    if (fits.length > 1) {
      const options = fits.map(moveText).join(" or ");
      throw new InputError(`the ${tileText(fits[0])} fits more than one train; write ${options}`);
    }
    this.#core.call("try_move", this.#state, fits[0]);
    return [seat, moveText(fits[0])];
  }

  /** The legal moves that the text may mean. If there is none, it throws the reason. @param {string} text */
  #fitting(text) {
    if (this.roundOver) throw new InputError(`the ${this.over ? "match" : "round"} is over`);
    const typed = readMove(text);
    const legal = this.#core.moves("list_moves", this.#state);
    if (typeof typed === "number") {
      if (!legal.includes(typed)) this.#refuse(moveText(typed), typed, 0, 0, NO_TRAIN);
      return [typed];
    }
    const { halves, train } = typed;
    const name = halves.join("-") + (train === null ? "" : `@${train}`);
    const lastSeat = this.rules.num_players - 1;
    if (typeof train === "number" && train > lastSeat) {
      throw new InputError(
        `cannot play ${name}: there is no seat ${train}; the seats are 0 to ${lastSeat}`,
      );
    }
    const index = train === "M" ? MEXICAN : (train ?? NO_TRAIN);
    const fits = legal.filter((code) => {
      const [place, inner, outer] = unpackPlay(code);
      const isTile = halves.includes(inner) && inner + outer === halves[0] + halves[1];
      return code < DRAW && isTile && [NO_TRAIN, place].includes(index);
    });
    if (!fits.length) this.#refuse(name, 0, ...halves, index);
    const bothWays = fits.length === 2 && unpackPlay(fits[0])[0] === unpackPlay(fits[1])[0];
    return bothWays ? fits.filter((code) => unpackPlay(code)[1] === halves[0]) : fits;
  }

  /** @param {string} name @param {...number} move */
  #refuse(name, ...move) {
    this.#core.check("why_not", [this.#state, ...move], () => name);
  }
}

/** @param {unknown} seed */
export function readSeed(seed = crypto.getRandomValues(new BigUint64Array(1))[0]) {
  const whole = typeof seed === "bigint" || Number.isInteger(seed);
  const value = whole ? BigInt(/** @type {number} */ (seed)) : -1n;
  if (value === BigInt.asUintN(64, value)) return value;
  throw new InputError(
    `seed must be a whole number from 0 to ${2n ** 64n - 1n}, not ${quote(seed)}`,
  );
}

/** @param {unknown} names @param {number} seats @returns {string[]} */
export function checkPlayers(names, seats) {
  const listed = Array.isArray(names) && names.length === seats;
  if (listed && names.every((name) => typeof name === "string")) return names;
  throw new InputError(`players must be a list of ${seats} names, not ${quote(names)}`);
}
