/** `node bot.js` answers views and positions with moves, as JSON lines. */

import process from "node:process";
import { createInterface } from "node:readline";
import { loadOpponent } from "./index.js";
import { checkChoice, InputError, isTable, parseJson, quote } from "./input.js";

const PROTOCOL = 1;
const MAX_LINE_BYTES = 2 ** 20;

const opponent = await loadOpponent();

/** @param {string} line */
function answer(line) {
  if (Buffer.byteLength(line) > MAX_LINE_BYTES) {
    throw new InputError(`a line is limited to ${MAX_LINE_BYTES.toLocaleString("en")} bytes`);
  }
  const request = parseJson(line);
  if (!isTable(request)) {
    throw new InputError(`a request is an object with a "type", not ${quote(request)}`);
  }
  const type = checkChoice("request type", request.type, ["hello", "reset", "act", "rank"]);
  if (type === "hello") {
    if (request.protocol === PROTOCOL) return { protocol: PROTOCOL };
    throw new InputError(`this speaks protocol ${PROTOCOL}, not ${quote(request.protocol)}`);
  }
  if (type === "reset") return { ok: true };
  if ("view" in request === "position" in request) {
    throw new InputError(`a request to ${type} needs a "view" or a "position", and not both`);
  }
  const seen = request.view ?? request.position;
  return type === "act" ? { move: opponent.act(seen) } : { moves: opponent.rank(seen) };
}

process.stdout.on("error", () => process.exit());
for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  if (!line.trim()) continue;
  let reply;
  try {
    reply = answer(line);
  } catch (error) {
    reply = { error: /** @type {Error} */ (error).message };
  }
  process.stdout.write(`${JSON.stringify(reply)}\n`);
}
