/** Positions, read into the engine's state. */

import { State } from "./core.js";
import {
  blame,
  checkBool,
  checkChoice,
  checkInt,
  checkVersion,
  InputError,
  isTable,
  listOf,
  quote,
  readAs,
  tidyFields,
  tidyName,
} from "./input.js";
import { packPlay, readCode, readTiles, readTrain, trainIndex } from "./notation.js";
import { mostPips, readRules } from "./rules.js";
import { MAX_SEATS, MAX_TILES, PHASES, POSITION_FIELDS, UNSTATED } from "./tables.js";

/** @typedef {import("./input.js").Fields} Fields */
/** @typedef {import("./rules.js").Rules} Rules */

const POSITION_FORMAT = "mexitrain-position";

/** @param {import("./core.js").Core} core @param {unknown} source */
export function readPosition(core, source) {
  const fields = readFields(source);
  const rules = rulesFor(fields.rules ?? {}, listOf("hand_sizes", fields.hand_sizes).length);
  const { num_players: seats, highest_double: highest } = rules;
  const state = new State(rules);
  readTable(rules, state, fields);
  const hand = readTiles("hand", fields.hand, highest).map((tile) => packPlay(0, tile[0], tile[1]));
  const plays = readTrains(rules, fields.trains);
  const start = checkInt("mexican_start", fields.mexican_start ?? fields.engine, 0, highest);
  const open = readEach("open_doubles", fields, (train) => trainIndex(readTrain(train, seats)));
  const moves = readEach("legal_moves", fields, (move) => readCode(move, seats, highest));
  if (moves?.length === 0) {
    throw new InputError('legal_moves is empty; a seat that can do nothing has ["pass"]');
  }
  core.check("lay_out", [state, hand, plays, start, open ?? [UNSTATED], moves ?? []]);
  return state;
}

/** @param {string} name @param {Fields} fields @param {(item: unknown) => number} read */
function readEach(name, fields, read) {
  const listed = name in fields ? listOf(name, fields[name]) : null;
  return listed && blame(name, () => [...listed].map(read));
}

/** @param {unknown} source */
function readFields(source) {
  if (isTable(source) && Number.isInteger(source.version)) checkVersion("position", source.version);
  const fields = tidyFields(source, POSITION_FIELDS, "position field");
  checkChoice("format", fields.format ?? POSITION_FORMAT, [POSITION_FORMAT]);
  checkVersion("position", fields.version ?? 1);
  for (const name of ["seat", "engine", "hand", "trains", "hand_sizes"]) {
    if (!(name in fields)) throw new InputError(`the position lacks ${name}`);
  }
  return fields;
}

/** @param {unknown} given @param {number} seats */
function rulesFor(given, seats) {
  if (seats < 2 || seats > MAX_SEATS) {
    throw new InputError(`hand_sizes must have 2 to ${MAX_SEATS} entries, not ${seats}`);
  }
  return readRules(typeof given === "string" ? { preset: given } : given, seats);
}

/** @param {Rules} rules @param {State} state @param {Fields} fields */
function readTable(rules, state, fields) {
  const [seats, lastRound] = [rules.num_players, rules.rounds - 1];
  state.set("table.seat", checkInt("seat", fields.seat, 0, seats - 1));
  state.set("table.engine", checkInt("engine", fields.engine, 0, rules.highest_double));
  const left = checkInt("rounds_left", fields.rounds_left ?? 0, 0, lastRound);
  state.set("table.rounds_left", left);
  state.set("table.round", Math.min(rules.highest_double - fields.engine, lastRound - left));
  state.array("table.hand_sizes").set(readNumbers("hand_sizes", fields, MAX_TILES, seats));
  if ("totals" in fields) {
    const most = rules.rounds * mostPips(rules);
    state.array("sheet.totals").set(readNumbers("totals", fields, most, seats));
  }
  for (const [name, absent] of Object.entries({ markers: 0, had_turn: UNSTATED })) {
    const listed = name in fields ? readNumbers(name, fields, seats - 1) : null;
    state.set(`table.${name}`, listed?.reduce((mask, seat) => mask | (1 << seat), 0) ?? absent);
  }
  state.set("table.phase", UNSTATED);
  state.set("table.has_drawn", UNSTATED);
  if ("phase" in fields) {
    const phase = typeof fields.phase === "string" ? tidyName(fields.phase) : fields.phase;
    state.set("table.phase", Reflect.get(PHASES, checkChoice("phase", phase, Object.keys(PHASES))));
  }
  if ("has_drawn" in fields) {
    state.set("table.has_drawn", Number(checkBool("has_drawn", fields.has_drawn)));
  }
}

/** @param {string} name @param {Fields} fields @param {number} highest @param {number} [length] */
function readNumbers(name, fields, highest, length) {
  return [...listOf(name, fields[name], length)].map((number) =>
    checkInt(`each of ${name}`, readAs("int", number), 0, highest),
  );
}

/** @param {Rules} rules @param {unknown} trains */
function readTrains(rules, trains) {
  if (!isTable(trains)) {
    throw new InputError(`trains must be a table, as {"0": ["12-5"]}, not ${quote(trains)}`);
  }
  /** @type {number[][]} */
  const plays = [];
  for (const [name, tiles] of Object.entries(trains)) {
    const train = blame("trains", () => readTrain(name, rules.num_players));
    const index = trainIndex(train);
    if (plays[index]) throw new InputError(`train ${train} is given twice`);
    const halves = readTiles(`train ${train}`, tiles, rules.highest_double);
    plays[index] = halves.map((tile) => packPlay(index, tile[0], tile[1]));
  }
  return /** @type {number[]} */ ([]).concat(...plays.filter(Boolean));
}
