/**
 * A person's match: who sits where, the order of the rack, and all that is needed to go on later.
 */

import { InputError } from "../js/index.js";
import { data, engine, opponents } from "./data.js";
import { numbersOf, playsIn, reversed, tileOf } from "./notation.js";
import { newKey } from "./saves.js";
import { recall, store } from "./storage.js";
import { moveOf } from "./thinking.js";
import { Words } from "./words.js";

/** @import { MatchRecord } from "../js/index.js" */

/** @import { Save } from "./saves.js" */
/** @typedef {Pick<MatchRecord, "players" | "notes">} Seating */

/**
 * The seat of the person who played this match, or -1.
 * @param {Seating} record
 */
export function personIn({ notes, players }) {
  const seat = /** @type {{seat?: unknown} | undefined} */ (notes.play)?.seat;
  return typeof seat === "number" && seat in players ? seat : -1;
}

/**
 * Whether a person played it, against opponents that this page has.
 * @param {Seating} record
 */
export function canGoOn(record) {
  const person = personIn(record);
  const here = record.players.every((name, seat) => seat === person || opponents.includes(name));
  return person >= 0 && here;
}

/**
 * A seat's hand with its best train first, in the order of play, and that train's length.
 * @param {import("../js/index.js").Game} game @param {number} seat
 */
export function bestFirst(game, seat) {
  const train = playsIn(game.bestTrain(seat));
  const spare = game.hands[seat].filter((tile) => !train.some((play) => play.tile === tile));
  const rack = [...train.map((play) => `${play.inner}-${play.outer}`), ...spare];
  return { rack, length: train.length };
}

export class Match {
  /**
   * Tiles as they stand on the rack. Played ones keep their place, for an undo.
   * @type {string[]}
   */
  order = [];
  /** Where it is stored. */
  key = newKey();
  /** What this tab last read or wrote there. @type {string?} */
  #stored = null;

  /** @param {MatchRecord} record */
  constructor(record) {
    this.game = record.game;
    this.players = record.players;
    this.notes = record.notes;
    this.seat = personIn(record);
    this.words = new Words(this.players, this.seat);
  }

  /**
   * @param {import("./setup.js").Choices} choices
   * @param {bigint} [seed]
   */
  static begin({ rules, against, name }, seed) {
    const game = engine.newGame({ rules, seed });
    const seats = Number(rules.num_players);
    const seat = data.seat % seats;
    const players = Array.from({ length: seats }, (_, other) => {
      const placesAfter = (other - seat + seats) % seats;
      return placesAfter === 0 ? name : against[(placesAfter - 1) % against.length];
    });
    // The notes of `mexitrain play`, so that either can go on with the other's match.
    return new Match({ game, players, notes: { play: { seat, announce: false, agent_seed: 0 } } });
  }

  /**
   * A stored match. Throws if it is damaged.
   * @param {string} key
   */
  static restore(key) {
    const text = recall(key);
    if (text === null) throw new InputError("it has been deleted");
    /** @type {Save} */
    const save = JSON.parse(text);
    const [record] = engine.readRecords(save.record);
    if (!canGoOn(record)) throw new InputError("its players are not this page's");
    if (save.round > record.game.round) record.game.nextRound();
    const match = new Match(record);
    match.order = [...save.order];
    match.key = key;
    match.#stored = text;
    return match;
  }

  /** Whether another tab has stored this match since this one did, so that saving would undo it. */
  get outdated() {
    const text = recall(this.key);
    return text !== null && text !== this.#stored;
  }

  save() {
    /** @type {Save} */
    const save = {
      record: this.game.record(this.players, this.notes),
      round: this.game.round,
      order: this.order,
      time: Date.now(),
    };
    this.#stored = JSON.stringify(save);
    store(this.key, this.#stored);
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

  /** The tiles at the left of the rack that could be laid, as they stand, on the person's train. */
  chain(rack = this.rack) {
    const chain = [];
    let ends = this.#ends;
    for (const turned of rack) {
      const [inner, outer] = numbersOf(turned);
      if (!ends.includes(inner)) break;
      chain.push(tileOf(turned));
      ends = [outer];
    }
    return chain;
  }

  get #ends() {
    return this.game.view(this.seat).open_ends[this.seat];
  }

  opponentMove() {
    const { game } = this;
    return moveOf(this.players[game.seat], game.view(game.seat));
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
    if (this.game.roundOver) return false; // the hands have been shown
    // Asked at every redraw, so look for a tile first: the search replays the match.
    const laid = this.history.some(([seat, move]) => seat === this.seat && move.includes("@"));
    return laid || this.#lastChoice() >= 0;
  }

  /** @returns the moves taken back */
  undo() {
    const { game, history } = this;
    const kept = this.#lastChoice();
    this.game = game.at(game.round, kept);
    return history.slice(kept);
  }

  nextRound() {
    this.game.nextRound();
    this.order = [];
  }

  sort() {
    this.order = this.game.hands[this.seat];
  }

  /**
   * Turn a tile the other way up, where it stands.
   * @param {string} tile
   */
  turn(tile) {
    this.order = this.rack.map((turned) => (tileOf(turned) === tile ? reversed(turned) : turned));
  }

  /**
   * Take this order. The tile that was moved turns if it then joins up better.
   * @param {string[]} rack
   * @param {string} moved
   */
  arrange(rack, moved) {
    const at = rack.indexOf(moved);
    const left = at > 0 && numbersOf(rack[at - 1])[1];
    const right = at + 1 < rack.length && numbersOf(rack[at + 1])[0];
    /**
     * The chain counts most, then each neighbour, then the train's end.
     * @param {string} turned
     */
    const fit = (turned) => {
      const [top, bottom] = numbersOf(turned);
      const joins = Number(top === left) + Number(bottom === right);
      const chained = this.chain(rack.with(at, turned)).length;
      return 8 * chained + 2 * joins + Number(this.#ends.includes(top));
    };
    const otherWay = reversed(moved);
    this.order = rack.with(at, fit(otherWay) > fit(moved) ? otherWay : moved);
  }
}
