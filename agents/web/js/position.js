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
import { packPlay, readCode, readHalves, readTiles, readTrain, trainText } from "./notation.js";
import { mostPips, readRules } from "./rules.js";
import { MAX_SEATS, MAX_TILES, PHASES, POSITION_FIELDS, UNSTATED } from "./tables.js";

/** @import { Fields } from "./input.js" */
/** @import { Rules } from "./rules.js" */

const POSITION_FORMAT = "mexitrain-position";

/** @param {import("./core.js").Core} core @param {unknown} source */
export function readPosition(core, source) {
  const fields = readFields(source);
  const rules = rulesFor(fields.rules ?? {}, listed("hand_sizes", fields.hand_sizes).length);
  const { num_players: seats, highest_double: highest } = rules;
  fields.engine = readEngine(fields.engine, highest);
  const state = new State(rules);
  readTable(rules, state, fields);
  readStandings(rules, state, fields);
  const hand = readTiles("hand", fields.hand, highest).map((tile) => packPlay(0, tile[0], tile[1]));
  const plays = readTrains(rules, fields);
  const start = checkInt("mexican_start", fields.mexican_start ?? fields.engine, 0, highest);
  const open = readEach("open_doubles", fields, (train) => readTrain(train, seats));
  const moves = readEach("legal_moves", fields, (move) => readCode(move, seats, highest));
  if (moves?.length === 0) {
    throw new InputError('legal_moves is empty; a seat that can do nothing has ["pass"]');
  }
  core.check("lay_out", [state, hand, plays, start, open ?? [UNSTATED], moves ?? []]);
  return state;
}

/** @param {string} name @param {Fields} fields @param {(item: unknown) => number} read */
function readEach(name, fields, read) {
  const items = name in fields ? listed(name, fields[name]) : null;
  return items && blame(name, () => items.map(read));
}

/** @param {unknown} source */
function readFields(source) {
  if (isTable(source) && Number.isInteger(source.version)) checkVersion("position", source.version);
  const fields = tidyFields(source, POSITION_FIELDS, "position field");
  checkChoice("format", fields.format ?? POSITION_FORMAT, [POSITION_FORMAT]);
  checkVersion("position", fields.version ?? 1);
  for (const name of ["seat", "engine", "hand", "hand_sizes"]) {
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

/** Its number, given alone or as the double. @param {unknown} typed @param {number} highest */
function readEngine(typed, highest) {
  let number = typed;
  try {
    const [a, b] = typeof typed === "number" ? [typed, typed] : readHalves(typed);
    if (a === b) number = a;
  } catch {
    // It is no tile, so the check below names it.
  }
  return checkInt("engine", number, 0, highest);
}

/** With neither field, it is a round played alone. @param {Rules} rules @param {State} state @param {Fields} fields */
function readStandings(rules, state, fields) {
  if ("totals" in fields) {
    const most = rules.rounds * mostPips(rules);
    state.array("sheet.totals").set(readNumbers("totals", fields.totals, most, rules.num_players));
    state.set("table.rounds_left", UNSTATED);
  }
  if ("rounds_left" in fields) {
    const left = checkInt("rounds_left", fields.rounds_left, 0, rules.rounds - 1);
    state.set("table.rounds_left", left);
  }
}

/** @param {Rules} rules @param {State} state @param {Fields} fields */
function readTable(rules, state, fields) {
  const seats = rules.num_players;
  state.set("table.seat", checkInt("seat", fields.seat, 0, seats - 1));
  state.set("table.engine", fields.engine);
  const sizes = readNumbers("hand_sizes", fields.hand_sizes, MAX_TILES, seats);
  state.array("table.hand_sizes").set(sizes);
  state.set("table.markers", readMask("markers", fields.markers ?? [], seats - 1));
  for (const [train, ends] of byTrain("open_ends", fields, seats)) {
    const name = `open_ends of train ${trainText(train)}`;
    const mask = readMask(name, ends, rules.highest_double);
    if (!mask) {
      throw new InputError(`${name} is empty; to close a train, leave it out of legal_moves`);
    }
    state.array("table.ends")[train] = mask;
  }
  for (const name of ["had_turn", "phase", "has_drawn"]) state.set(`table.${name}`, UNSTATED);
  if ("had_turn" in fields) {
    state.set("table.had_turn", readMask("had_turn", fields.had_turn, seats - 1));
  }
  if ("phase" in fields) {
    const phase = typeof fields.phase === "string" ? tidyName(fields.phase) : fields.phase;
    state.set("table.phase", Reflect.get(PHASES, checkChoice("phase", phase, Object.keys(PHASES))));
  }
  if ("has_drawn" in fields) {
    state.set("table.has_drawn", Number(checkBool("has_drawn", fields.has_drawn)));
  }
}

/**
 * A list, which may be typed as one number, or as a line such as "2, 15".
 * @param {string} name @param {unknown} value @param {number} [length]
 */
function listed(name, value, length) {
  const split = typeof value === "string" ? (value.match(/[^\s,;]+/g) ?? []) : value;
  const items = listOf(name, typeof value === "number" ? [value] : split, length);
  return Array.from(items, (item) => readAs("int", item));
}

/** @param {string} name @param {unknown} value @param {number} highest @param {number} [length] */
function readNumbers(name, value, highest, length) {
  return listed(name, value, length).map((n) => checkInt(`each of ${name}`, n, 0, highest));
}

/** @param {string} name @param {unknown} value @param {number} highest */
function readMask(name, value, highest) {
  return readNumbers(name, value, highest).reduce((mask, number) => mask | (1 << number), 0);
}

/** @param {string} name @param {Fields} fields @param {number} seats */
function byTrain(name, fields, seats) {
  const given = fields[name] ?? {};
  if (!isTable(given)) {
    throw new InputError(`${name} must be a table, as {"0": [...]}, not ${quote(given)}`);
  }
  /** @type {[number, unknown][]} */
  const found = [];
  for (const [key, value] of Object.entries(given)) {
    const train = blame(name, () => readTrain(key, seats));
    if (found[train]) throw new InputError(`${name}: train ${trainText(train)} is given twice`);
    found[train] = [train, value];
  }
  return found.filter(([, value]) => value !== null && value !== undefined);
}

/** @param {Rules} rules @param {Fields} fields */
function readTrains(rules, fields) {
  return byTrain("trains", fields, rules.num_players).flatMap(([train, tiles]) => {
    const halves = readTiles(`train ${trainText(train)}`, tiles, rules.highest_double);
    const fromEngine = halves[0]?.every((number) => number === fields.engine);
    return halves.slice(fromEngine ? 1 : 0).map((tile) => packPlay(train, ...tile));
  });
}
