/** Views: written from the engine's state, and read into it. */

import { State } from "./core.js";
import {
  blame,
  checkInt,
  checkVersion,
  InputError,
  isTable,
  listOf,
  quote,
  range,
  tidyFields,
} from "./input.js";
import {
  bitsOf,
  moveText,
  readCode,
  readTiles,
  tileCode,
  tileText,
  trainText,
} from "./notation.js";
import { mostPips, readRules } from "./rules.js";
import { MAX_TILES, MEXICAN, PENALTY, ROUND_OVER, UNSTATED, VIEW_FIELDS } from "./tables.js";

/** @import { Core } from "./core.js" */
/** @import { Fields } from "./input.js" */
/** @import { Rules } from "./rules.js" */

export const VIEW_FORMAT = "mexitrain-view";

/** What follows from a view's other fields. @param {Core} core @param {State} state @param {number} seat */
export function derivedFields(core, state, seat) {
  const ends = state.array("table.ends");
  const doubles = state.array("table.open_double");
  const open = state.array("table.open_trains").subarray(0, state.get("table.open_count"));
  const trains = range(MEXICAN + 1).filter((train) => ends[train]);
  const mover = state.get("table.seat");
  return {
    to_move: mover,
    legal_moves: mover === seat ? core.moves("list_moves", state).map(moveText) : [],
    open_ends: Object.fromEntries(trains.map((train) => [trainText(train), bitsOf(ends[train])])),
    open_doubles: Array.from(
      open,
      (train) => /** @type {[string, number]} */ ([trainText(train), bitsOf(doubles[train])[0]]),
    ),
    markers: bitsOf(state.get("table.markers")),
    hand_sizes: state.bySeat("table.hand_sizes"),
    boneyard_size: state.get("table.boneyard_size"),
    totals: state.bySeat("sheet.totals"),
  };
}

/** A view, replayed and checked. @param {Core} core @param {unknown} source */
export function readView(core, source) {
  const fields = readFields(source);
  const rules = readRules(fields.rules);
  const seat = checkInt("seat", fields.seat, 0, rules.num_players - 1);
  const hand = readSet(rules, "hand", fields.hand);
  const drawn = readSet(rules, "drawn", fields.drawn ?? []);
  const history = readHistory(rules, "history", fields.history);
  const state = new State(rules);
  readOpening(rules, state, fields);
  core.check("replay_view", [state, seat, hand, drawn, history], (number) =>
    moveText(history[number - 1] & 32767),
  );

  const earlier = state.get("table.round");
  const finished = earlier + Number(state.get("table.phase") === ROUND_OVER);
  for (const [index, entries] of rounds("past_rounds", fields, earlier).entries()) {
    readHistory(rules, `past round ${index}`, entries);
  }
  if ("earlier_totals" in fields) {
    const totals = listOf("earlier_totals", fields.earlier_totals, rules.num_players);
    const most = rules.rounds * mostPips(rules);
    state.array("sheet.totals").set(totals.map((total) => checkInt("a total", total, 0, most)));
  }
  for (const scores of rounds("round_scores", fields, finished)) {
    for (const score of listOf("a round's scores", scores, rules.num_players)) {
      checkInt("a score", score, 0, mostPips(rules));
    }
    core.call("enter_scores", state, scores);
  }
  const derived = derivedFields(core, state, seat);
  checkDerived(derived, fields);
  if (!derived.legal_moves.length) {
    throw new InputError(`seat ${seat} has no move to make: it is not its turn`);
  }
  return state;
}

/** @param {unknown} source */
function readFields(source) {
  if (isTable(source) && Number.isInteger(source.version)) checkVersion("view", source.version);
  const fields = tidyFields(source, VIEW_FIELDS, "view field");
  if (fields.format !== VIEW_FORMAT) {
    throw new InputError(`not a view: it lacks "format": "${VIEW_FORMAT}"`);
  }
  checkVersion("view", fields.version);
  for (const name of ["seat", "round", "hand", "history"]) {
    if (!(name in fields)) throw new InputError(`the view lacks ${name}`);
  }
  return fields;
}

/** @param {Rules} rules @param {string} name @param {unknown} texts */
function readSet(rules, name, texts) {
  const codes = readTiles(name, texts, rules.highest_double).map(tileCode);
  const again = codes.find((code, index) => codes.indexOf(code) < index);
  if (again !== undefined) throw new InputError(`${name}: the ${tileText(again)} is repeated`);
  return codes;
}

/** Each entry as the engine takes it. @param {Rules} rules @param {string} name @param {unknown} entries */
function readHistory({ num_players: seats, highest_double: highest }, name, entries) {
  const listed = listOf(name, entries);
  /** @type {number[]} */
  const read = [];
  const readAll = () => {
    for (const entry of listed) {
      const [seat, text] = Array.isArray(entry) && entry.length === 2 ? entry : [];
      if (!Number.isInteger(seat) || typeof text !== "string") {
        throw new InputError(`expected [seat, move], as [2, "12-5@M"], not ${quote(entry)}`);
      }
      checkInt("the seat", seat, 0, seats - 1);
      read.push((seat << 15) | (text === "penalty" ? PENALTY : readCode(text, seats, highest)));
    }
  };
  blame(() => `${name}, move ${read.length + 1}`, readAll);
  return read;
}

/** @param {Rules} rules @param {State} state @param {Fields} fields */
function readOpening(rules, state, fields) {
  /** @param {string} name @param {number} usual @param {number} highest */
  function read(name, usual, highest) {
    const value = name in fields ? checkInt(name, fields[name], 0, highest) : usual;
    state.set(`table.${name}`, value);
    return value;
  }
  const seats = rules.num_players;
  const lastRound = rules.rounds - 1;
  const index = read("round", 0, lastRound);
  read("rounds_left", lastRound - index, lastRound - index);
  read("starter", index % seats, seats - 1);
  read("engine_draws", 0, MAX_TILES);
  read("first_seat", UNSTATED, seats - 1);
  read("engine", UNSTATED, rules.highest_double);
}

/** @param {string} name @param {Fields} fields @param {number} finished */
function rounds(name, fields, finished) {
  const listed = listOf(name, fields[name] ?? []);
  if (listed.length > finished) {
    throw new InputError(
      `${name} has ${listed.length} entries, but only ${finished} rounds have ended`,
    );
  }
  return listed;
}

/** @param {Fields} derived @param {Fields} fields */
function checkDerived(derived, fields) {
  for (const name of Object.keys(derived).filter((name) => name in fields)) {
    const inAnyOrder = ["legal_moves", "markers"].includes(name) && Array.isArray(fields[name]);
    const [stated, actual] = [fields[name], derived[name]].map((value) =>
      inAnyOrder ? [...value].sort() : value,
    );
    if (!same(stated, actual)) {
      throw new InputError(`${name} is ${quote(stated)}, but the history gives ${quote(actual)}`);
    }
  }
}

/** Whether two JSON values are equal. @param {any} stated @param {any} actual @returns {boolean} */
export function same(stated, actual) {
  if (typeof actual !== "object" || typeof stated !== "object" || !stated) return stated === actual;
  const keys = Object.keys(actual);
  const alike = Array.isArray(stated) === Array.isArray(actual);
  const asMany = Object.keys(stated).length === keys.length;
  return alike && asMany && keys.every((key) => same(stated[key], actual[key]));
}
