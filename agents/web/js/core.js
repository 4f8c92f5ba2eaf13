/** Calls the compiled engine. A game's state lives out here, and is copied in for each call. */

import { InputError, range } from "./input.js";
import { bitsOf, moveText, tileText } from "./notation.js";
import {
  AT_MOVE,
  FAULT_SIZE,
  GAME_BYTES,
  GAME_FIELDS,
  MAX_MOVES,
  MESSAGES,
  MEXICAN,
  RULE_OPTIONS,
  YOUR_TRAIN,
} from "./tables.js";

/** @typedef {number | bigint | number[] | State | ArrayBufferView} Argument */
/**
 * @typedef {object} Weights an agent's file
 * @property {Uint8Array} bytes
 * @property {number} features their version
 * @property {Uint8Array} search what follows the policy; empty unless the agent is a search
 * @property {any} playOuts the policy of a search's play-outs; null until the champion is loaded
 */

const PAGE = 65536;
/** @type {Record<string, any>} */
const ARRAYS = { int8: Int8Array, int16: Int16Array, int32: Int32Array };

/** @type {Record<string, any>} */
const FIELDS = GAME_FIELDS;
/** @type {{name: string, choices?: unknown[], offset: number}[]} */
const RULE_FIELDS = RULE_OPTIONS.map((option) => ({
  ...option,
  offset: FIELDS[`table.rules.${option.name}`][0],
}));

/** The engine's record of one game. */
export class State {
  bytes = new Uint8Array(GAME_BYTES);

  /** @param {import("./rules.js").Rules} rules */
  constructor(rules) {
    for (const { name, choices, offset } of RULE_FIELDS) {
      const value = rules[name];
      this.bytes[offset] = choices ? choices.indexOf(value) : value;
    }
  }

  /** The field itself, not a copy. @param {string} name @returns {Int32Array} */
  array(name) {
    const [offset, type, count] = FIELDS[name];
    return new ARRAYS[type](this.bytes.buffer, offset, count);
  }

  /** @param {string} name */
  get(name) {
    return this.array(name)[0];
  }

  /** @param {string} name @param {number} value */
  set(name, value) {
    this.array(name)[0] = value;
  }

  /** @param {string} name */
  bySeat(name) {
    return [...this.array(name).subarray(0, this.get("table.rules.num_players"))];
  }
}

export class Core {
  #exports;
  #memory;
  /** How much of the memory is the engine's own. */
  #ours;
  #bytes = new Uint8Array();
  #words = new Int32Array();
  /** The weights in memory, which lie before the arguments. @type {Uint8Array} */
  #weights = new Uint8Array();
  #codes = new Int16Array(MAX_MOVES);
  #fault = new Int32Array(FAULT_SIZE);
  #logits = new Float32Array(MAX_MOVES);

  /** @param {WebAssembly.Instance} instance */
  constructor(instance) {
    this.#exports = /** @type {Record<string, any>} */ (instance.exports);
    this.#memory = /** @type {WebAssembly.Memory} */ (instance.exports.memory);
    this.#ours = this.#memory.buffer.byteLength;
  }

  /** @param {string} name */
  has(name) {
    return name in this.#exports;
  }

  /**
   * Call an entry point. A list goes as its address and length. A state or a typed array goes
   * as its address, and comes back as the engine left it.
   * @param {string} name @param {...Argument} args
   * @returns {number}
   */
  call(name, ...args) {
    let free = this.#ours + this.#weights.length;
    /** @type {[Uint8Array, number][]} */
    const lent = [];
    const numbers = [];
    for (const arg of args) {
      free = Math.ceil(free / 16) * 16;
      if (typeof arg !== "object") {
        numbers.push(arg);
      } else if (Array.isArray(arg)) {
        numbers.push(free, arg.length);
        this.#reserve(free + 4 * arg.length);
        this.#words.set(arg, free / 4);
        free += 4 * arg.length;
      } else {
        const bytes = arg instanceof State ? arg.bytes : new Uint8Array(arg.buffer);
        numbers.push(free);
        lent.push([bytes, free]);
        this.#write(bytes, free);
        free += bytes.length;
      }
    }
    const result = this.#exports[name](...numbers);
    for (const [bytes, at] of lent) bytes.set(this.#bytes.subarray(at, at + bytes.length));
    return result;
  }

  /** Call an entry point that writes moves, and return them. @param {string} name @param {...Argument} args */
  moves(name, ...args) {
    return [...this.#codes.subarray(0, this.call(name, ...args, this.#codes))];
  }

  /**
   * Call an entry point that checks something, and word its fault if it finds one.
   * @param {string} name @param {Argument[]} args
   * @param {(moveNumber: number) => string} [refused] the text of the move at fault
   */
  fault(name, args, refused = () => "") {
    const fault = this.#fault;
    if (!this.call(name, ...args, fault)) return null;
    const number = fault[AT_MOVE];
    const place = number ? `history, move ${number}: ` : "";
    return place + explain(fault, refused(number));
  }

  /** As `fault`, but throw it. @param {Parameters<Core["fault"]>} call */
  check(...call) {
    const message = this.fault(...call);
    if (message) throw new InputError(message);
  }

  /** The legal moves, and a policy's logit for each. @param {State} state @param {Weights} weights */
  score(state, { bytes, features }) {
    if (this.#weights !== bytes) this.#write(bytes, this.#ours);
    this.#weights = bytes;
    const placed = [this.#ours, bytes.length / 4];
    const count = this.call(`score_v${features}`, state, ...placed, this.#codes, this.#logits);
    return range(count).map((index) => ({ code: this.#codes[index], logit: this.#logits[index] }));
  }

  /** A search's move. @param {State} state @param {Weights} weights @param {bigint} seed */
  choose(state, weights, seed) {
    return this.#codes[this.#search("choose", state, weights, seed)];
  }

  /** A search's costs, by move. @param {State} state @param {Weights} weights @param {bigint} seed */
  price(state, weights, seed) {
    const costs = new Float64Array(2 * MAX_MOVES);
    const places = range(this.#search("price", state, weights, seed, costs));
    return new Map(
      places.map((at) => [this.#codes[at], { pips: costs[2 * at], pips_ci: costs[2 * at + 1] }]),
    );
  }

  /** @param {string} name @param {State} state @param {Weights} weights @param {...Argument} args */
  #search(name, state, weights, ...args) {
    this.score(state, weights);
    const { bytes, features } = weights.playOuts;
    const lists = [bytes, weights.search].flatMap((list) => [list, list.length / 4]);
    return this.call(`${name}_v${features}`, state, this.#logits, ...lists, ...args);
  }

  /** @param {Uint8Array} bytes @param {number} at */
  #write(bytes, at) {
    this.#reserve(at + bytes.length);
    this.#bytes.set(bytes, at);
  }

  /** @param {number} size */
  #reserve(size) {
    if (size <= this.#bytes.length) return;
    this.#memory.grow(Math.ceil((size - this.#memory.buffer.byteLength) / PAGE));
    this.#bytes = new Uint8Array(this.#memory.buffer);
    this.#words = new Int32Array(this.#memory.buffer);
  }
}

/** @param {any} wasm a compiled module, or its bytes */
export async function startCore(wasm) {
  if (!(wasm instanceof WebAssembly.Module)) wasm = await WebAssembly.compile(new Uint8Array(wasm));
  return new Core(await WebAssembly.instantiate(/** @type {WebAssembly.Module} */ (wasm)));
}

/** @type {Record<string, (number: number) => string>} */
const FORMS = {
  "": String,
  tile: tileText,
  move: moveText,
  train: (index) =>
    ({ [MEXICAN]: "the Mexican train", [YOUR_TRAIN]: "your train" })[index] ??
    `seat ${index}'s train`,
  numbers: (mask) =>
    bitsOf(mask)
      .map((number) => `${[8, 11, 18].includes(number) ? "an" : "a"} ${number}`)
      .join(" or "),
};

/** @param {Int32Array} fault @param {string} refused */
function explain([kind, ...numbers], refused) {
  return MESSAGES[kind]
    .replace("{refused}", /\d/.test(refused) ? `play ${refused}` : refused)
    .replace(/\{(\d):?(\w*)\}/g, (_, index, form) => FORMS[form](numbers[index]));
}
