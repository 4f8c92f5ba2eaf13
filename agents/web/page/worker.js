/** The opponents and the adviser, as a worker runs them. */

import { bytesOf, data, engine } from "./data.js";

/**
 * @typedef {object} Question
 * @property {string} agent
 * @property {import("../js/index.js").View} view
 * @property {number} seed
 * @property {boolean} [costs] whether to price every move, or just to choose one
 */

const files = Object.fromEntries(
  Object.entries(data.files).map(([name, base64]) => [name, bytesOf(base64)]),
);
const fileOf = new Map(data.opponents);

/** @param {Question} question */
export function answer({ agent, view, seed, costs }) {
  const opponent = engine.opponent(files[fileOf.get(agent) ?? ""], { seed, files });
  return costs ? opponent.rank(view, { pips: true }) : [{ move: opponent.act(view) }];
}
