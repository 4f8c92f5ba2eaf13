/** `node bot.js [--level NAME] [--temperature T] [--seed N]` answers JSON lines with moves. */

import { statSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { loadOpponent } from "./index.js";
import { checkChoice, checkSize, InputError, isTable, parseJson, quote } from "./input.js";
import { loadNetwork } from "./network.js";
import { Opponent } from "./opponent.js";

const PROTOCOL = 1;
const MAX_LINE_BYTES = 2 ** 20;

/** @type {import("./input.js").Fields} */
let options;
/** @type {import("./index.js").Opponent | import("./network.js").Network} */
let opponent;
try {
  const text = /** @type {const} */ ({ type: "string" });
  options = parseArgs({ options: { level: text, temperature: text, seed: text } }).values;
  if (/^\d+$/.test(options.seed)) options.seed = BigInt(options.seed);
  const isNetwork = !options.level && !statSync(new URL("./weights.bin", import.meta.url)).size;
  opponent = await (isNetwork ? loadNetwork(options) : loadOpponent(options));
} catch (error) {
  console.error(`bot.js: ${/** @type {Error} */ (error).message}`);
  process.exit(2);
}

/** @param {string} line */
async function answer(line) {
  checkSize("a line", Buffer.byteLength(line), MAX_LINE_BYTES, "bytes");
  const request = parseJson(line);
  if (!isTable(request)) {
    throw new InputError(`a request is an object with a "type", not ${quote(request)}`);
  }
  const type = checkChoice("request type", request.type, ["hello", "reset", "act", "rank"]);
  if (type === "hello") {
    if (request.protocol === PROTOCOL) return { protocol: PROTOCOL };
    throw new InputError(`this speaks protocol ${PROTOCOL}, not ${quote(request.protocol)}`);
  }
  if (type === "reset") {
    if (Number.isInteger(request.seed) && opponent instanceof Opponent) {
      opponent = await loadOpponent({ ...options, seed: BigInt.asUintN(64, BigInt(request.seed)) });
    }
    return { ok: true };
  }
  if ("view" in request === "position" in request) {
    throw new InputError(`a request to ${type} needs a "view" or a "position", and not both`);
  }
  const seen = request.view ?? request.position;
  if (type === "act") return { move: await opponent.act(seen) };
  if (!(opponent instanceof Opponent)) {
    const moves = await opponent.rank(seen);
    return request.pips
      ? { moves, why_no_costs: "only a level gives costs; add --level" }
      : { moves };
  }
  const moves = opponent.rank(seen, { pips: request.pips });
  const reason = request.pips ? opponent.whyNoCosts(seen) : null;
  return reason ? { moves, why_no_costs: reason } : { moves };
}

process.stdout.on("error", () => process.exit());
for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  if (!line.trim()) continue;
  let reply;
  try {
    reply = await answer(line);
  } catch (error) {
    reply = { error: /** @type {Error} */ (error).message };
  }
  process.stdout.write(`${JSON.stringify(reply)}\n`);
}
