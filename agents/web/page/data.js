/**
 * What `html.py` wrote into this page, and the engine made from it. A worker has its own of each.
 */

import { loadEngine } from "../js/index.js";

/**
 * @typedef {object} PageData
 * @property {string} id tells the matches that this page began from another's
 * @property {Record<string, string>} modules their text, each after those that it imports
 * @property {Record<string, string>} files the engine and the weights, in base 64
 * @property {[string, string][]} opponents the levels and then any others, each with its file
 * @property {string[]} against the opponents that fill the seats, over and over
 * @property {string} adviser the policy whose preferences a hint shows
 * @property {import("../js/index.js").Rules} rules
 * @property {number} seat
 * @property {string} name
 * @property {string?} seed
 */

/** @type {PageData} */
export const data = Reflect.get(globalThis, "pageData");

/** @param {string} base64 */
export const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

export const engine = await loadEngine(bytesOf(data.files["engine.wasm"]));

/** The names of those whom the page can seat. */
export const opponents = data.opponents.map(([name]) => name);
