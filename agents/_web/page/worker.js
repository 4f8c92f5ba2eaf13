/** The opponents, as a worker runs them. */

import { bytesOf, data, engine } from "./data.js";

/** @typedef {{agent: string, view: import("../js/index.js").View}} Question */

const loaded = new Map(data.policies.map(([name, text]) => [name, engine.opponent(bytesOf(text))]));

/** @param {Question} question */
export function answer({ agent, view }) {
  return loaded.get(agent)?.rank(view);
}
