/** Calls the compiled engine. A game's state lives out here, and is copied in for each call. */

import { InputError } from "./input.js";
import { bitsOf, moveText, tileText } from "./notation.js";
import { RULE_OPTIONS } from "./rules.js";
import {
  AT_MOVE,
  FAULT_SIZE,
  GAME_BYTES,
  GAME_FIELDS,
  MAX_MOVES,
  MESSAGES,
  MEXICAN,
  YOUR_TRAIN,
} from "./tables.js";

/** @typedef {number | bigint | number[] | State | ArrayBufferView} Argument */

const PAGE = 65536;
/** @type {Record<string, any>} */
const ARRAYS = { int8: Int8Array, int16: Int16Array, int32: Int32Array };

/** The engine's record of one game. */
export class State {
  bytes = new Uint8Array(GAME_BYTES);

  /** @param {import("./rules.js").Rules} rules */
  constructor(rules) {
    for (const { name, choices } of RULE_OPTIONS) {
      const named = typeof rules[name] === "string";
      this.set(`table.rules.${name}`, named ? choices?.indexOf(rules[name]) : rules[name]);
    }
  }

  /** The field itself, not a copy. @param {string} name @returns {Int32Array} */
  array(name) {
    const [offset, type, count] = Reflect.get(GAME_FIELDS, name);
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
  #ours;
  /** The weights in memory, which lie before the arguments. @type {Uint8Array} */
  #weights = new Uint8Array();
  #codes = new Int16Array(MAX_MOVES);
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
      if (typeof arg !== "object") {
        numbers.push(arg);
        continue;
      }
      const array = Array.isArray(arg)
        ? new Int32Array(arg)
        : arg instanceof State
          ? arg.bytes
          : arg;
      const bytes = new Uint8Array(array.buffer);
      free = Math.ceil(free / 16) * 16;
      this.#write(bytes, free);
      numbers.push(free);
      if (Array.isArray(arg)) numbers.push(arg.length);
      else lent.push([bytes, free]);
      free += bytes.length;
    }
    const result = this.#exports[name](...numbers);
    for (const [bytes, at] of lent)
      bytes.set(new Uint8Array(this.#memory.buffer, at, bytes.length));
    return result;
  }

  /** Call an entry point that writes moves, and return them. @param {string} name @param {...Argument} args */
  moves(name, ...args) {
    return [...this.#codes.subarray(0, this.call(name, ...args, this.#codes))];
  }

  /**
   * Call an entry point that checks something, and throw its fault if it finds one.
   * @param {string} name @param {Argument[]} args
   * @param {(moveNumber: number) => string} [refused] the text of the move at fault
   */
  check(name, args, refused = () => "") {
    const fault = new Int32Array(FAULT_SIZE);
    if (!this.call(name, ...args, fault)) return;
    const number = fault[AT_MOVE];
    const place = number ? `history, move ${number}: ` : "";
    throw new InputError(place + explain(fault, refused(number)));
  }

  /**
   * The legal moves, and a policy's logit for each.
   * @param {string} name @param {State} state @param {Uint8Array} weights
   */
  score(name, state, weights) {
    if (this.#weights !== weights) this.#write(weights, this.#ours);
    this.#weights = weights;
    const count = this.call(name, state, this.#ours, weights.length / 4, this.#codes, this.#logits);
    return Array.from(this.#codes.subarray(0, count), (code, index) => ({
      code,
      logit: this.#logits[index],
    }));
  }

  /** @param {Uint8Array} bytes @param {number} at */
  #write(bytes, at) {
    const lacking = at + bytes.length - this.#memory.buffer.byteLength;
    if (lacking > 0) this.#memory.grow(Math.ceil(lacking / PAGE));
    new Uint8Array(this.#memory.buffer).set(bytes, at);
  }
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
