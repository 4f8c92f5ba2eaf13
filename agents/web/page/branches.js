/** The shape of a train: a run of tiles, which a chickenfoot splits into further runs. */

import { isDouble } from "./notation.js";

/** @import { Play } from "./notation.js" */

// Lengths, in halves of a tile, as table.css draws them.
const GAP = 0.1;
const FOLD = 1.7; // the chip that stands for the tiles left out
const FORK = 0.6; // between a chickenfoot and its toes
const END = 2.4; // the place for the next tile
const LANE = 1.25;
export const CROSSWISE_LANE = 2.25;

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
/** @param {Play[]} plays */
const lengthOf = (plays) => sum(plays.map((play) => (isDouble(play) ? 1 : 2) + GAP));

export class Branch {
  /** @type {Play[]} */ plays = [];
  /** @type {Branch[]} */ toes = [];

  /** @param {number} end */
  constructor(end) {
    this.end = end;
  }

  /** @returns {Branch[]} */
  walk() {
    return [this, ...this.toes.flatMap((toe) => toe.walk())];
  }

  tips() {
    return this.walk().filter((branch) => !branch.toes.length);
  }

  /**
   * Where a tile with this number is drawn: a bare toe comes first.
   * @param {number} number
   */
  tipFor(number) {
    const tips = this.tips().filter((tip) => tip.end === number);
    return tips.sort((a, b) => a.plays.length - b.plays.length)[0];
  }

  /**
   * The newest `most` plays, or all if folding the others saves no room.
   * @param {number} most
   */
  shown(most) {
    return lengthOf(this.plays.slice(0, -most)) <= FOLD ? this.plays : this.plays.slice(-most);
  }

  /**
   * @param {number} most
   * @returns {number}
   */
  length(most) {
    const shown = this.shown(most);
    const beyond = Math.max(END, ...this.toes.map((toe) => FORK + toe.length(most)));
    return lengthOf(shown) + (shown.length < this.plays.length ? FOLD : 0) + beyond;
  }

  /**
   * How many plays of each run to show; at least the newest.
   * @param {number} room
   */
  mostThatFit(room) {
    let most = Math.max(1, ...this.walk().map((branch) => branch.plays.length));
    while (most > 1 && this.length(most) > room) most--;
    return most;
  }

  /** @returns {number} */
  height() {
    const own = this.plays.some(isDouble) ? CROSSWISE_LANE : LANE;
    return Math.max(own, sum(this.toes.map((toe) => toe.height())));
  }
}

/**
 * The train that `plays` built.
 * @param {number} engine
 * @param {Play[]} plays
 * @param {number} toes how many a double sprouts: 0 except in chickenfoot
 * @param {number | undefined} openDouble
 */
export function grow(engine, plays, toes, openDouble) {
  const root = new Branch(engine);
  for (const play of plays) {
    const tip = root.tipFor(play.inner);
    tip.plays.push(play);
    tip.end = play.outer;
    if (isDouble(play)) tip.toes = Array.from({ length: toes }, () => new Branch(tip.end));
  }
  for (const branch of root.walk()) {
    // A dead double keeps its own end, but waits for no toes.
    const laid = branch.toes.filter((toe) => toe.plays.length).length;
    if (branch.end !== openDouble) branch.toes = laid ? branch.toes.slice(0, laid + 1) : [];
  }
  return root;
}
