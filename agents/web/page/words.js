/** The players' names, and what happens at the table in plain words. */

import { opponents } from "./data.js";
import { playIn } from "./notation.js";

/** @import { Event, Game } from "../js/index.js" */

const CAST = "Ada Bruno Clara Diego Elena Felix Greta Hugo Inés Jonas Kira".split(" ");
const LONGEST_NAME = 40;
/** @type {Record<string, string>} */
const DEEDS = { draw: "drew", pass: "passed", penalty: "drew for not calling the last tile" };
const list = new Intl.ListFormat("en-GB");

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {import("./thinking.js").Cost} cost */
export const costText = ({ pips, pips_ci: noise }) =>
  pips || noise ? `${pips.toFixed(1)}\u00a0±\u00a0${noise.toFixed(1)}` : "best";

/**
 * Without the characters that could break a line or turn its neighbours round.
 * @param {string} name
 */
export function printable(name) {
  const letters = [...name.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ").trim()];
  return letters.slice(0, LONGEST_NAME).join("") + (letters.length > LONGEST_NAME ? "…" : "");
}

export class Words {
  /**
   * @param {string[]} players as in a record
   * @param {number} person a seat, or -1 for none
   */
  constructor(players, person) {
    const given = players.map((player, seat) => printable(player) || `Seat ${seat}`);
    const cast = CAST.filter((name) => !given.includes(name));
    /** Under a name from the cast, the policy that plays it. */
    this.agents = players.map((player, seat) =>
      person >= 0 && seat !== person && opponents.includes(player) ? given[seat] : "",
    );
    this.you = /^you$/i.test(given[person]) ? person : -1;
    this.names = given.map((name, seat) => {
      if (seat === this.you) return "You";
      if (this.agents[seat] && cast.length > 0) return String(cast.shift());
      const twins = [...given.keys()].filter((other) => given[other] === name);
      return twins.length > 1 && seat !== person ? `${name} ${twins.indexOf(seat) + 1}` : name;
    });
  }

  /**
   * @param {string} train
   * @param {number} mover
   */
  train(train, mover = -1) {
    if (train === "M") return "the Mexican train";
    if (Number(train) === this.you) return "your train";
    return Number(train) === mover ? "their own train" : `${this.names[Number(train)]}'s train`;
  }

  /**
   * @param {import("./notation.js").Play} play
   * @param {number} mover
   */
  laid({ inner, outer, train }, mover) {
    return `${inner}-${outer} on ${this.train(train, mover)}`;
  }

  /** @param {string} train */
  briefly(train) {
    if (train === "M") return "Mexican";
    return Number(train) === this.you ? "yours" : `${this.names[Number(train)]}'s`;
  }

  /**
   * The engine's reason for refusing a move, with names for its seats.
   * @param {string} text
   */
  reason(text) {
    return text.replace(/seat (\d+)'s train/g, (_, seat) => this.train(seat));
  }

  /**
   * A sentence for each turn.
   * @param {Event[]} events
   */
  turns(events) {
    /** @type {{seat: number, deeds: string[]}[]} */
    const turns = [];
    for (const [seat, move] of events) {
      if (turns.at(-1)?.seat !== seat) turns.push({ seat, deeds: [] });
      const play = playIn(move);
      const { deeds } = turns[turns.length - 1];
      const verb = /^(played|\d)/.test(deeds.at(-1) ?? "") ? "" : "played ";
      deeds.push(play ? verb + this.laid(play, seat) : DEEDS[move]);
    }
    return turns.map(({ seat, deeds }) => `${this.names[seat]} ${list.format(deeds)}.`);
  }

  /**
   * What an undo by `seat` took back.
   * @param {Event[]} events
   * @param {number} seat
   */
  undone(events, seat) {
    const own = events.filter(([mover]) => mover === seat);
    const parts = own.map(([, move]) => `your ${move.split("@")[0]}`);
    const others = events.length - own.length;
    if (others) parts.push(`${counted(others, "move")} by others`);
    return `Took back ${list.format(parts)}.`;
  }

  /**
   * Who laid the engine or starts.
   * @param {import("../js/index.js").View} view
   */
  opening(view) {
    const search = view.engine_draws
      ? `The engine took ${counted(view.engine_draws, "draw")}. `
      : "";
    return `${search}${this.names[view.first_seat]} start${view.first_seat === this.you ? "" : "s"}.`;
  }

  /**
   * How a round that is over ended; after the last, who won.
   * @param {Game} game
   */
  result(game) {
    const out = this.names.filter((_, seat) => !game.hands[seat].length);
    const ending = out.length ? `${list.format(out)} went out.` : "Blocked: no tile fits.";
    if (!game.over) return ending;
    const { winners, totals } = game;
    const best = totals[winners[0]];
    const wins = winners[0] === this.you ? "win" : "wins";
    const verb = winners.length > 1 ? "share the win" : wins;
    const tied = totals.filter((total) => total === best).length > winners.length;
    const who = list.format(winners.map((seat) => this.names[seat]));
    return `${ending} ${who} ${verb} with ${best}${tied ? ", on the tie-break" : ""}.`;
  }
}
