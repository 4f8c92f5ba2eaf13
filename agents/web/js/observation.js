/** The observations of the Python environments, which the engine writes with the same code. */

import { startCore } from "./core.js";
import { load } from "./files.js";
import { checkBool, checkChoice, InputError, tidyFields } from "./input.js";
import { moveText } from "./notation.js";
import { readState } from "./opponent.js";
import { BY_FEATURES, BY_TABLE, PARTS } from "./shapes.js";
import { RULE_OPTIONS } from "./tables.js";

/** @import { Core, State } from "./core.js" */
/** @import { Observed, Tensor } from "./observation.d.ts" */
/** @typedef {{name: string, type: string, perMove: boolean}} Part */
/** @typedef {{rows: number} & Record<string, number[][]>} Table the shapes at one table */

const OPTIONS = { observation: "any", features: "str", trim: "bool", files: "dict" };
/** @type {Record<string, any>} */
const ARRAYS = { int8: Int8Array, int16: Int16Array, int32: Int32Array, float32: Float32Array };
const DOUBLES = /** @type {unknown[]} */ (
  RULE_OPTIONS.find(({ name }) => name === "doubles")?.choices
);

/** @type {typeof import("./observation.d.ts").loadObserver} */
export async function loadObserver(options = {}) {
  const given = tidyFields(options, OPTIONS, "option");
  const kinds = [given.observation ?? "flat"].flat();
  for (const kind of kinds) checkChoice("observation", kind, Object.keys(PARTS));
  if (kinds.includes("flat") && kinds.length > 1) {
    throw new InputError('observation "flat" has its own actions, so it cannot go with another');
  }
  const features = checkChoice("features", given.features ?? "v1", Object.keys(BY_FEATURES));
  const trim = checkBool("trim", given.trim ?? false);
  const core = await load("engine.wasm", given.files, startCore);
  return (seen) => observe(core, readState(core, seen), kinds, features, trim);
}

/**
 * @param {Core} core @param {State} state @param {string[]} kinds @param {string} features
 * @param {boolean} trim @returns {Observed}
 */
function observe(core, state, kinds, features, trim) {
  const table = tableOf(state);
  const flatActions = core.moves("list_actions", state);
  const count = flatActions.length;
  const rows = trim ? count : Math.max(count, table.rows);
  const seat = BigInt64Array.of(BigInt(state.get("table.seat")));
  /** @type {Record<string, Tensor>} */
  const arrays = {
    seat: { type: "int64", data: seat, dims: [1] },
    action_mask: { type: "int8", data: new Int8Array(rows).fill(1, 0, count), dims: [1, rows] },
  };
  for (const kind of kinds) {
    const shapes = kind === "moves" ? Reflect.get(BY_FEATURES, features) : table[kind];
    const args = [];
    for (const [index, part] of /** @type {Part[]} */ (Reflect.get(PARTS, kind)).entries()) {
      const dims = [part.perMove ? rows : 1, ...shapes[index]];
      const data = new ARRAYS[part.type](dims.reduce((size, each) => size * each));
      arrays[part.name] = { type: part.type, data, dims: part.perMove ? [1, ...dims] : dims };
      // The engine takes the features of a position, or of a move, as one record.
      args.push(data, ...(kind === "moves" ? dims.slice(0, 1) : dims));
    }
    core.call(kind === "moves" ? `observe_moves_${features}` : `observe_${kind}`, state, ...args);
  }
  return {
    arrays,
    moves: core.moves("list_moves", state).map(moveText),
    actions: kinds.includes("flat") ? flatActions : [...flatActions.keys()],
  };
}

/** @param {State} state @returns {Table} */
function tableOf(state) {
  const seats = state.get("table.rules.num_players");
  const highest = state.get("table.rules.highest_double");
  const branches = DOUBLES[state.get("table.rules.doubles")] === "chickenfoot";
  const usual = Reflect.get(BY_TABLE, `${seats} ${highest}`);
  const changes = branches ? Reflect.get(BY_TABLE, `${seats} ${highest} chickenfoot`) : {};
  return { ...usual, ...changes };
}
