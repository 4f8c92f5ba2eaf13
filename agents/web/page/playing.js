/** The course of play: wait for the person's move, then let the opponents answer at their pace. */

import { all, byId, closeDialogs } from "./dom.js";
import { bestFirst } from "./match.js";
import { showMove } from "./motion.js";
import { playsIn } from "./notation.js";
import { makesForcedMoves, pace } from "./preferences.js";
import { drawScene, focusNextStep, speak } from "./scene.js";
import { showScores } from "./scores.js";
import { aimedAt } from "./table.js";
import { counted } from "./words.js";

export class Playing {
  mode = "playing";
  /** @type {string?} */ #picked = null;
  #remark = ""; // in place of the prompt
  #hint = false;
  #scoresDue = false; // the round has just ended, and its sheet is still to come
  #timer = 0;
  #stops = 0; // a move that was asked for before the last stop is not made

  /** @param {import("./match.js").Match} match */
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
    hint: () => {
      this.#hint = !this.#hint;
      this.#picked = null;
      this.draw();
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
    cancel: () => {
      all(`[data-key="${this.#picked}"]`)[0]?.focus();
      this.#show(null, "");
    },
  };

  /** The round to review. */
  get round() {
    return this.match;
  }

  /** Draw, save, and set off whatever happens without the person. */
  start() {
    this.stop();
    const { match } = this;
    this.draw();
    this.#save();
    /** @param {() => void} step */
    const later = (step, delay = pace()) => {
      this.#timer = window.setTimeout(step, delay);
    };
    const [move, other] = match.game.legalMoves();
    if (this.#scoresDue) later(() => this.#showScores(), 1.5 * pace());
    if (match.game.roundOver) return;
    if (!match.myTurn) later(() => this.#answer(!pace()));
    else if (!other && !move.includes("@") && makesForcedMoves()) later(() => this.#play(move));
  }

  stop() {
    clearTimeout(this.#timer);
    this.#stops++;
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
      prompt: this.#remark || this.#prompt(view, plays.length, places.length),
      hint: this.#hint && myTurn,
      buttons: myTurn
        ? view.legal_moves
        : game.roundOver && !this.#scoresDue
          ? ["next", "review"]
          : ["skip"],
    });
  }

  /** @param {import("../js/index.js").View} view @param {number} plays @param {number} places */
  #prompt(view, plays, places) {
    const { game, words, myTurn } = this.match;
    if (game.roundOver) return words.result(game);
    if (!myTurn) return `${words.names[game.seat]} is playing…`;
    if (places === 1) return `Play the ${this.#picked} on the lit place, or pick it again.`;
    if (places) return `The ${this.#picked} fits ${places} places. Choose one.`;
    const last = view.history.at(-1);
    const drew = last?.join() === `${view.seat},draw`;
    const turn = last?.[0] === view.seat ? "Play on." : "Your turn.";
    const [train, number] = view.open_doubles[0] ?? [];
    const double = train ? ` The ${number}-${number} on ${words.train(train)} is open.` : "";
    const otherwise = view.legal_moves.find((move) => !move.includes("@"));
    const choice = `Pick a tile${otherwise ? `, or ${otherwise}` : ""}.`;
    const task = plays ? choice : `Nothing fits, so ${otherwise}.`;
    return drew ? `You drew the ${view.drawn.at(-1)}. ${task}` : `${turn}${double} ${task}`;
  }

  /** A tile in the hand was chosen. Choosing it again plays it, if it has only one place. @param {string} tile */
  pick(tile) {
    const places = this.#placesFor(tile);
    if (tile !== this.#picked) this.lift(tile);
    else if (places.length === 1) return this.#play(places[0].move);
    else this.#show(null, "");
    if (this.#picked) focusNextStep();
  }

  /** Light a tile's places, or say why it has none. @param {string} tile */
  lift(tile) {
    const fits = this.#placesFor(tile).length > 0;
    this.#show(fits ? tile : null, fits ? "" : this.#whyNot(tile));
  }

  /** The person pointed at the table. @param {EventTarget | null} target */
  aim(target) {
    const aimed = aimedAt(target);
    if (aimed?.move) this.#play(aimed.move);
    else if (aimed && this.#picked) {
      this.#show(this.#picked, this.#whyNot(`${this.#picked}@${aimed.train}`));
    } else this.draw();
  }

  /** @param {string[]} rack @param {string} moved */
  arrange(rack, moved) {
    this.match.arrange(rack, moved);
    this.#arranged("");
    speak(`${moved} is now tile ${rack.indexOf(moved) + 1} of ${rack.length}.`);
  }

  /** @param {string} tile */
  #placesFor(tile) {
    const plays = playsIn(this.match.myTurn ? this.match.game.legalMoves() : []);
    return plays.filter((play) => play.tile === tile);
  }

  /** @param {string} moveOrTile */
  #whyNot(moveOrTile) {
    const { game, words, myTurn } = this.match;
    if (!myTurn) return game.roundOver ? "" : `It is ${words.names[game.seat]}'s turn.`;
    const reason = game.whyNot(moveOrTile);
    return reason ? `Not the ${moveOrTile.replace(/@.*/, " there")}: ${words.reason(reason)}.` : "";
  }

  /** @param {string?} picked @param {string} remark */
  #show(picked, remark) {
    this.#picked = picked;
    this.#remark = remark;
    this.#hint = false;
    this.draw();
  }

  /** @param {string} remark */
  #arranged(remark) {
    this.#show(null, remark);
    this.#save();
  }

  /** @param {string} move */
  #play(move) {
    const { game, words } = this.match;
    /** @type {import("../js/index.js").Event} */
    const event = [game.seat, move];
    const [held] = playsIn([move]).flatMap(({ tile }) => all(`.tile[data-key="${tile}"]`));
    const from = held?.getBoundingClientRect();
    game.play(move);
    this.#moved();
    showMove(event, from);
    speak(...words.turns([event]));
  }

  /** Make an opponent's move. @param {boolean} skipping if so, all their moves at once */
  async #answer(skipping) {
    this.stop();
    const { match } = this;
    const [stops, made] = [this.#stops, match.history.length];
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
    this.#picked = null;
    this.#remark = remark;
    this.#hint = false;
    this.#scoresDue = this.match.game.roundOver;
    this.start();
  }

  #showScores() {
    if (this.#scoresDue) this.stop();
    this.#scoresDue = false;
    this.draw();
    showScores(this.match);
  }

  #save() {
    byId("unsaved").hidden = this.match.save();
  }
}
