/** The course of play: wait for the person's move, then let the opponents answer at their pace. */

import { all, byId, closeDialogs, focusedKey, focusOn } from "./dom.js";
import { bestFirst, Match } from "./match.js";
import { showMove } from "./motion.js";
import { isDouble, playIn, playsIn, tileOf } from "./notation.js";
import { makesForcedMoves, pace } from "./preferences.js";
import { anyUnsaved } from "./saves.js";
import { drawScene, focusNextStep, speak } from "./scene.js";
import { showScores } from "./scores.js";
import { aimedAt } from "./table.js";
import { counted } from "./words.js";

/** @import { Event, View } from "../js/index.js" */

export class Playing {
  mode = "playing";
  /** The tile that the person last pointed at, whether or not it fits. @type {string?} */
  #picked = null;
  #remark = ""; // in place of the prompt
  /**
   * While a hint is asked for, the key of what had the focus then.
   * @type {{askedFrom?: string}?}
   */
  #hint = null;
  #scoresDue = false; // the round has just ended, and its sheet is still to come
  #timer = 0;
  #stops = 0; // a move that was asked for before the last stop is not made

  /** @param {Match} match */
  constructor(match) {
    this.match = match;
  }

  /** By the `data-action` of their buttons. @type {Record<string, (value: string) => void>} */
  actions = {
    draw: () => this.#play("draw"),
    pass: () => this.#play("pass"),
    follow: (move) => this.#play(move),
    skip: () => (this.#scoresDue ? this.#showScores() : this.#answer(true)),
    scores: () => this.#showScores(),
    next: () => {
      closeDialogs();
      this.match.nextRound();
      this.#moved();
      focusNextStep();
    },
    undo: () => {
      const { match } = this;
      this.#moved(match.words.undone(match.undo(), match.seat));
      focusNextStep();
    },
    hint: () => (this.#hint ? this.cancel() : this.#askForHint()),
    turn: () => {
      const tile = all(".tile:focus-visible")[0]?.dataset.key ?? this.#picked;
      if (tile) this.turn(tile);
      else this.#show(null, "Pick any tile first, and Turn puts it the other way up.");
    },
    sort: () => {
      this.match.sort();
      this.#arranged("");
    },
    plan: () => {
      const { rack, length } = bestFirst(this.match.game, this.match.seat);
      this.match.order = rack;
      const spare = `${rack.length - length} spare`;
      const found = `Your best train has ${counted(length, "tile")}, with ${spare}.`;
      this.#arranged(length ? found : "None of your tiles fits your train.");
    },
  };

  /** The round to review. */
  get round() {
    return this.match;
  }

  /** Draw, and set off whatever happens without the person. */
  start() {
    this.stop();
    const { match } = this;
    this.draw();
    /** @param {() => void} step */
    const later = (step, delay = pace()) => {
      this.#timer = window.setTimeout(step, delay);
    };
    const moves = match.game.legalMoves();
    const forced = moves.length === 1 && !playIn(moves[0]);
    if (this.#scoresDue) later(() => this.#showScores(), 1.5 * pace());
    if (match.game.roundOver) return;
    if (!match.myTurn) later(() => this.#answer(pace() === 0));
    else if (forced && makesForcedMoves()) later(() => this.#play(moves[0]));
  }

  stop() {
    clearTimeout(this.#timer);
    this.#stops++;
  }

  /** Take the match as another tab has stored it. */
  catchUp() {
    const wasOver = this.match.game.roundOver;
    this.match = Match.restore(this.match.key);
    this.#clear("");
    this.#scoresDue = this.match.game.roundOver && (this.#scoresDue || !wasOver);
  }

  draw() {
    const { match } = this;
    const { game, history, myTurn } = match;
    const view = game.view(match.seat);
    const plays = playsIn(view.legal_moves);
    const places = plays.filter((play) => play.tile === this.#picked);
    // The opponents' latest moves stay fresh all through the person's turn.
    const theirs = history.findLastIndex(([seat]) => seat !== match.seat);
    const since = history.findLastIndex(([seat], at) => seat === match.seat && at < theirs) + 1;
    const wasOnSkip = document.activeElement === byId("skip");
    const awaitedHint = this.#hint && byId("hint").hidden && focusedKey() === this.#hint.askedFrom;
    byId("unsaved").hidden = !anyUnsaved();
    byId("undo", HTMLButtonElement).disabled = !match.canUndo;
    byId("advise", HTMLButtonElement).disabled = !myTurn;
    byId("next").textContent = game.over ? "New match" : "Next round";
    byId("next").dataset.action = game.over ? "setup" : "next";
    drawScene({
      game,
      view,
      words: match.words,
      fresh: history.slice(since),
      rack: match.rack,
      chain: match.chain(),
      playable: plays.map((play) => play.tile),
      picked: this.#picked,
      places,
      prompt: this.#remark || this.#prompt(view, places.length),
      hint: this.#hint !== null && myTurn,
      buttons: this.#buttons(view),
    });
    if (awaitedHint) all("#hint button")[0]?.focus();
    // An Enter that was meant for Skip must not pick up a tile: see page.css.
    if (wasOnSkip && pace() > 0) all(".tile:focus")[0]?.classList.add("after-skip");
  }

  /**
   * The ids of the buttons in the bar that apply.
   * @param {View} view
   */
  #buttons(view) {
    if (this.match.myTurn) return view.legal_moves; // "draw" and "pass" are ids too
    return this.match.game.roundOver && !this.#scoresDue ? ["next", "review"] : ["skip"];
  }

  /**
   * @param {View} view
   * @param {number} places how many the picked tile fits
   */
  #prompt(view, places) {
    const { game, words, myTurn } = this.match;
    if (game.roundOver) return words.result(game);
    if (!myTurn) return `${words.names[game.seat]} is playing…`;
    if (places === 1) return `Play the ${this.#picked} on the lit place, or pick it again.`;
    if (places > 1) return `The ${this.#picked} fits ${places} places. Choose one.`;
    const otherwise = view.legal_moves.find((move) => !playIn(move));
    const choice = otherwise ? `Pick a tile, or ${otherwise}.` : "Pick a tile.";
    const task = view.legal_moves.some(playIn) ? choice : `Nothing fits, so ${otherwise}.`;
    return `${this.#whyMyTurn(view)} ${task}`;
  }

  /** @param {View} view */
  #whyMyTurn(view) {
    const [lastSeat, lastMove = ""] = view.history.at(-1) ?? [];
    const [train, number] = view.open_doubles[0] ?? [];
    const { words } = this.match;
    const double = train ? ` The ${number}-${number} on ${words.train(train)} is open.` : "";
    if (lastSeat !== view.seat) return `Your turn.${double}`;
    if (lastMove === "draw") return `You drew the ${view.drawn.at(-1)}.`;
    const play = playIn(lastMove);
    if (play && isDouble(play)) return `After a double, you play again.${double}`;
    return `It is still your turn.${double}`;
  }

  #askForHint() {
    focusOn(this.#picked);
    this.#clear("");
    this.#hint = { askedFrom: focusedKey() };
    this.draw();
  }

  /** Put the tile back, or the hint away. The focus returns to where it came from. */
  cancel() {
    focusOn(this.#picked ?? this.#hint?.askedFrom);
    this.#show(null, "");
  }

  /**
   * A tile in the hand was chosen. Choosing it again plays it, if it has only one place.
   * @param {string} tile
   */
  pick(tile) {
    const places = this.#placesFor(tile);
    if (tile !== this.#picked) this.lift(tile);
    else if (places.length === 1) return this.#play(places[0].move);
    else this.#show(null, "");
    if (this.#picked && places.length > 0) focusNextStep();
  }

  /**
   * Light a tile's places, or say why it has none.
   * @param {string} tile
   */
  lift(tile) {
    const fits = this.#placesFor(tile).length > 0;
    this.#show(tile, fits ? "" : this.#whyNot(tile));
  }

  /**
   * The person pointed at the table.
   * @param {EventTarget | null} target
   */
  aim(target) {
    const aimed = aimedAt(target);
    if (aimed?.move) this.#play(aimed.move);
    else if (aimed && this.#picked) {
      this.#show(this.#picked, this.#whyNot(`${this.#picked}@${aimed.train}`));
    } else this.draw();
  }

  /**
   * @param {string[]} rack
   * @param {string} moved
   */
  arrange(rack, moved) {
    this.match.arrange(rack, moved);
    this.#arranged("");
    speak(`${moved} is now tile ${rack.indexOf(moved) + 1} of ${rack.length}.`);
  }

  /** @param {string} tile */
  turn(tile) {
    this.match.turn(tile);
    this.#arranged("", this.#picked === tile ? tile : null);
    speak(`Turned to ${this.match.rack.find((turned) => tileOf(turned) === tile)}.`);
  }

  /** @param {string} tile */
  #placesFor(tile) {
    const plays = playsIn(this.match.myTurn ? this.match.game.legalMoves() : []);
    return plays.filter((play) => play.tile === tile);
  }

  /** @param {string} moveOrTile */
  #whyNot(moveOrTile) {
    const { game, words, myTurn } = this.match;
    if (!myTurn) return game.roundOver ? "" : "It is not your turn yet.";
    const reason = game.whyNot(moveOrTile);
    return reason ? `Not the ${moveOrTile.replace(/@.*/, " there")}: ${words.reason(reason)}.` : "";
  }

  /** @param {string} remark */
  #clear(remark) {
    this.#picked = null;
    this.#remark = remark;
    this.#hint = null;
  }

  /**
   * @param {string?} picked
   * @param {string} remark
   */
  #show(picked, remark) {
    this.#clear(remark);
    this.#picked = picked;
    this.draw();
  }

  /**
   * @param {string} remark
   * @param {string?} picked
   */
  #arranged(remark, picked = null) {
    if (this.#save()) this.#show(picked, remark);
    else this.start();
  }

  /** @param {string} move */
  #play(move) {
    const { match } = this;
    /** @type {Event} */
    const event = [match.game.seat, move];
    const [held] = all(`.tile[data-key="${playIn(move)?.tile}"]`);
    const from = held?.getBoundingClientRect();
    match.game.play(move);
    this.#moved();
    if (match !== this.match) return; // another tab was ahead
    showMove(event, from);
    speak(...match.words.turns([event]));
  }

  /**
   * Make an opponent's move.
   * @param {boolean} skipping if so, all their moves at once
   */
  async #answer(skipping) {
    this.stop();
    const { match } = this;
    const stops = this.#stops;
    const made = match.history.length;
    while (!match.myTurn && !match.game.roundOver) {
      const move = await match.opponentMove();
      if (stops !== this.#stops) return;
      if (!skipping) return this.#play(move);
      match.game.play(move);
    }
    this.#moved();
    speak(...match.words.turns(match.history.slice(made)));
  }

  #moved(remark = "") {
    const { game, history, myTurn, seat } = this.match;
    const [lastMover = seat] = history.at(-1) ?? [];
    // Every tab moves the opponents itself, and they move alike in all. Their moves are stored
    // only once they are done, so that tabs do not keep interrupting each other.
    const opponentsMidway = lastMover !== seat && !myTurn && !game.roundOver;
    this.#scoresDue = game.roundOver;
    if (!opponentsMidway) {
      this.#clear(remark);
      this.#save();
    }
    this.start();
  }

  #showScores() {
    if (this.#scoresDue) this.stop();
    this.#scoresDue = false;
    this.draw();
    showScores(this.match);
  }

  /** @returns false if another tab had stored the match first; this one has then caught up */
  #save() {
    const { outdated } = this.match;
    if (outdated) this.catchUp();
    else this.match.save();
    return !outdated;
  }
}
