/** Steps through the matches of a record file. */

import { byId, html } from "./dom.js";
import { canGoOn, personIn } from "./match.js";
import { showMove } from "./motion.js";
import { playsIn } from "./notation.js";
import { pace } from "./preferences.js";
import { drawScene, speak } from "./scene.js";
import { showScores } from "./scores.js";
import { Words } from "./words.js";

/** @import { MatchRecord } from "../js/index.js" */

const FASTEST = 120; // milliseconds a move, at the pace that is instant in play

const slider = byId("step", HTMLInputElement);
const whichMatch = byId("which-match", HTMLSelectElement);
const whichRound = byId("which-round", HTMLSelectElement);
const whichHand = byId("which-hand", HTMLSelectElement); // its first option is the mover's

/**
 * @param {HTMLSelectElement} select
 * @param {string[]} labels
 */
function offer(select, labels) {
  select.replaceChildren(...labels.map((label) => html("option", {}, label)));
  select.hidden = labels.length < 2;
}

/** The selects and the slider hold the position. */
export class Watching {
  mode = "watching";
  #hint = false;
  #timer = 0;

  /**
   * @param {MatchRecord} first
   * @param {string} [key] where it is stored, if not in a file
   */
  constructor(first, key) {
    this.key = key;
    this.records = [first];
    offer(whichMatch, ["Match 1"]);
    /** The record's players and notes, with its game as it stood at the move shown. */
    this.match = this.#open();
    whichMatch.onchange = () => {
      this.match = this.#open();
      this.start();
    };
    whichRound.onchange = () => this.#go(whichRound.selectedIndex, 0);
    slider.oninput = () => this.#go(whichRound.selectedIndex, slider.valueAsNumber);
    whichHand.onchange = () => this.draw();
  }

  /** @type {Record<string, (value: string) => void>} */
  actions = {
    forward: () => this.#forward(),
    back: () => {
      const round = whichRound.selectedIndex;
      if (slider.valueAsNumber) this.#go(round, slider.valueAsNumber - 1);
      else if (round) this.#go(round - 1, this.#histories[round - 1].length);
    },
    run: () => (this.#timer ? this.stop() : this.#run()),
    scores: () => showScores(this.match),
    hint: () => {
      this.#hint = !this.#hint;
      this.draw();
    },
  };

  /** @param {MatchRecord} record */
  add(record) {
    this.records.push(record);
    whichMatch.append(new Option(`Match ${this.records.length}`));
    whichMatch.hidden = false;
  }

  get record() {
    return this.records[whichMatch.selectedIndex];
  }

  get #histories() {
    return this.record.game.histories;
  }

  /** Not 0 in a record of one round played alone. */
  get #firstRound() {
    return this.record.game.round - this.#histories.length + 1;
  }

  #open() {
    const { record } = this;
    const words = new Words(record.players, personIn(record));
    const rounds = this.#histories.map((_, index) => `Round ${this.#firstRound + index + 1}`);
    offer(whichRound, rounds);
    offer(whichHand, ["Mover's hand", ...words.names]);
    byId("adopt").hidden = record.game.over || !canGoOn(record);
    // `judge` saves a mistake as a record that stops just before it.
    if (record.notes.mistake) this.turnToEnd();
    else this.#turnTo(0, 0);
    return { ...record, words };
  }

  /** Go to the last move. A person's match shows only their hand, since it may yet go on. */
  turnToEnd() {
    const last = this.#histories.length - 1;
    this.#turnTo(last, this.#histories[last].length);
    whichHand.selectedIndex = personIn(this.record) + 1;
  }

  /**
   * @param {number} round counted within the record
   * @param {number} moves
   */
  #turnTo(round, moves) {
    whichRound.selectedIndex = round;
    slider.max = String(this.#histories[round].length);
    slider.valueAsNumber = moves;
  }

  /** The round to review: all of the one shown, for the chosen hand, the person or the mover. */
  get round() {
    const seats = [whichHand.selectedIndex - 1, personIn(this.record), this.match.game.seat];
    const game = this.record.game.at(this.match.game.round, Number(slider.max));
    return { game, words: this.match.words, seat: seats.find((seat) => seat >= 0) ?? 0 };
  }

  start() {
    this.#go(whichRound.selectedIndex, slider.valueAsNumber);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    byId("run").textContent = "Run";
  }

  /**
   * @param {number} round counted within the record
   * @param {number} moves
   */
  #go(round, moves) {
    this.stop();
    this.#turnTo(round, moves);
    this.match.game = this.record.game.at(this.#firstRound + round, moves);
    this.draw();
  }

  #forward() {
    const round = whichRound.selectedIndex;
    const event = this.#histories[round][slider.valueAsNumber];
    if (event) {
      this.#go(round, slider.valueAsNumber + 1);
      showMove(event);
      speak(...this.match.words.turns([event]));
    } else if (round + 1 < this.#histories.length) {
      this.#go(round + 1, 0);
    }
  }

  /** Play on to the end of the round. */
  #run() {
    this.#forward();
    if (slider.value === slider.max) return;
    this.#timer = window.setTimeout(() => this.#run(), Math.max(pace(), FASTEST));
    byId("run").textContent = "Pause";
  }

  draw() {
    const { game, words } = this.match;
    const chosen = whichHand.selectedIndex - 1;
    const view = game.view(chosen < 0 ? game.seat : chosen);
    const progress = `Move ${slider.value} of ${slider.max}.`;
    const state = game.roundOver ? words.result(game) : `${words.names[game.seat]} to move.`;
    byId("advise", HTMLButtonElement).disabled = game.roundOver;
    drawScene({
      game,
      view,
      words,
      fresh: view.history.slice(-1),
      rack: view.hand,
      playable: playsIn(view.legal_moves).map((play) => play.tile),
      prompt: `${progress} ${state}`,
      hint: this.#hint && !game.roundOver,
    });
  }
}
