/** What `html.py` wrote into this page, and the engine and opponents made from it. */

import { loadEngine } from "../js/index.js";
import { byId } from "./dom.js";

/**
 * @typedef {object} PageData
 * @property {string} id tells this page's saved match from another's
 * @property {string} engine in base 64
 * @property {[string, string][]} policies names, and weights in base 64
 * @property {string[]} against the policies that fill the seats, over and over
 * @property {string} adviser the policy that gives hints
 * @property {import("../js/index.js").Rules} rules
 * @property {number} seat
 * @property {string} name
 * @property {string?} seed
 */

/** @type {PageData} */
export const data = JSON.parse(byId("data").textContent ?? "");

/** @param {string} base64 */
const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

export const engine = await loadEngine(bytesOf(data.engine));

export const opponents = Object.fromEntries(
  data.policies.map(([name, weights]) => [name, engine.opponent(bytesOf(weights))]),
);
