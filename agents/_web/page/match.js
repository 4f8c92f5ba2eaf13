/** A person's match: who sits where, the order of the rack, and all that is needed to go on later. */

import { InputError } from "../js/index.js";
import { data, engine, opponents } from "./data.js";
import { numbersOf, playsIn, tileOf } from "./notation.js";
import { recall, store } from "./storage.js";
import { Words } from "./words.js";

/** @typedef {import("../js/index.js").MatchRecord} MatchRecord */

/** The seat of the person who played this match, or -1. @param {MatchRecord} record */
export function personIn({ notes, players }) {
  const seat = /** @type {any} */ (notes.play)?.seat;
  return Number.isInteger(seat) && seat in players ? Number(seat) : -1;
}

/** Whether a person played it, against opponents that this page has. @param {MatchRecord} record */
export function canGoOn(record) {
  const person = personIn(record);
  const here = record.players.every(
    (name, seat) => seat === person || Object.hasOwn(opponents, name),
  );
  return person >= 0 && here;
}

export class Match {
  /** Tiles as they stand on the rack. Played ones keep their place, for an undo. @type {string[]} */
  order = [];
  /** The tiles of the best train, if the rack is arranged as that. @type {string[]} */
  planned = [];

  /** @param {MatchRecord} record */
  constructor(record) {
    this.game = record.game;
    this.players = record.players;
    this.notes = record.notes;
    this.seat = personIn(record);
    this.words = new Words(this.players, this.seat);
  }

  /** @param {import("./setup.js").Choices} choices @param {bigint} [seed] */
  static begin({ rules, against, name }, seed) {
    const game = engine.newGame({ rules, seed });
    const seats = Number(rules.num_players);
    const seat = data.seat % seats;
    const players = Array.from({ length: seats }, (_, other) =>
      other === seat ? name : against[((other + seats - seat - 1) % seats) % against.length],
    );
    // The notes of `mexitrain play`, so that either can go on with the other's match.
    return new Match({ game, players, notes: { play: { seat, announce: false, agent_seed: 0 } } });
  }

  /** The match that this page saved last, if any. Throws if it is damaged. */
  static restore() {
    const saved = recall(data.id);
    if (!saved) return null;
    const [record] = engine.readRecords(saved.record);
    if (!canGoOn(record)) throw new InputError("its players are not this page's");
    // A record does not say whether a round without moves has been dealt.
    if (saved.round > record.game.round) record.game.nextRound();
    const { order, planned } = saved;
    return Object.assign(new Match(record), { order: [...order], planned: [...planned] });
  }

  /** @returns whether the browser kept it */
  save() {
    const { order, planned } = this;
    const record = this.game.record(this.players, this.notes);
    return store(data.id, { record, round: this.game.round, order, planned });
  }

  get history() {
    return this.game.histories.at(-1) ?? [];
  }

  get myTurn() {
    return this.game.seat === this.seat && !this.game.roundOver;
  }

  /** The hand in its order. Drawn tiles come last. */
  get rack() {
    const { hand, drawn } = this.game.view(this.seat);
    const placed = this.order.map(tileOf);
    const others = hand.filter((tile) => !placed.includes(tile));
    others.sort((a, b) => drawn.indexOf(a) - drawn.indexOf(b));
    return [...this.order.filter((turned) => hand.includes(tileOf(turned))), ...others];
  }

  opponentMove() {
    const { game } = this;
    return opponents[this.players[game.seat]].act(game.view(game.seat));
  }

  /** How many moves came before the person's last chance to lay a tile in this round; or -1. */
  #lastChoice() {
    const { game, history } = this;
    return history.findLastIndex(
      ([seat, move], made) =>
        seat === this.seat &&
        move !== "penalty" &&
        (move.includes("@") || game.at(game.round, made).legalMoves().length > 1),
    );
  }

  get canUndo() {
    // Asked at every redraw, so look for a tile first: the search replays the match.
    const laid = this.history.some(([seat, move]) => seat === this.seat && move.includes("@"));
    return laid || this.#lastChoice() >= 0;
  }

  undo() {
    this.game = this.game.at(this.game.round, this.#lastChoice());
  }

  nextRound() {
    this.game.nextRound();
    this.order = [];
    this.planned = [];
  }

  sort() {
    this.order = this.game.hands[this.seat];
    this.planned = [];
  }

  /** Put the best train first, in the order of play. */
  plan() {
    const train = playsIn(this.game.bestTrain(this.seat));
    this.planned = train.map((play) => play.tile);
    const spare = this.game.hands[this.seat].filter((tile) => !this.planned.includes(tile));
    this.order = [...train.map((play) => `${play.inner}-${play.outer}`), ...spare];
  }

  /**
   * Take this order. The tile that was moved turns to join a neighbour, if it can.
   * @param {string[]} rack
   * @param {string} moved
   */
  arrange(rack, moved) {
    const at = rack.indexOf(moved);
    const [top, bottom] = numbersOf(moved);
    const left = at > 0 && numbersOf(rack[at - 1])[1];
    const right = at + 1 < rack.length && numbersOf(rack[at + 1])[0];
    const turn = left === bottom || (left !== top && right === top);
    this.order = rack.with(at, turn ? `${bottom}-${top}` : moved);
    this.planned = [];
  }
}
