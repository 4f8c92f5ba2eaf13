/** Plays the ONNX network that was exported. Only this file needs `onnxruntime-web`. */

import { load } from "./files.js";
import { InputError, parseJson, tidyFields } from "./input.js";
import { loadObserver } from "./observation.js";

/** @import { Observed } from "./observation.d.ts" */

const OPTIONS = { files: "dict", runtime: "any" };
// Each is written out, since that is how Vite and webpack find the files to copy.
const DESCRIPTION = () => new URL("./network.json", import.meta.url);
const NETWORK = () => new URL("./network.onnx", import.meta.url);

/** @type {typeof import("./network.d.ts").loadNetwork} */
export async function loadNetwork(options = {}) {
  const { files, runtime = await importRuntime() } = tidyFields(options, OPTIONS, "option");
  const reads = await load("network.json", files, readDescription, DESCRIPTION);
  const observe = await loadObserver(files ? { ...reads, files } : reads);
  /** @param {ArrayBuffer} bytes */
  const start = (bytes) => runtime.InferenceSession.create(new Uint8Array(bytes));
  const session = await load("network.onnx", files, start, NETWORK);

  /** @type {import("./network.d.ts").Network["rank"]} */
  async function rank(seen) {
    const observed = observe(seen);
    const logits = await score(runtime, session, observed);
    const highest = Math.max(...logits);
    const odds = logits.map((logit) => Math.exp(logit - highest));
    const total = odds.reduce((sum, each) => sum + each);
    const order = [...logits.keys()].sort((a, b) => logits[b] - logits[a]);
    const { moves } = observed;
    return [
      ...order.map((index) => ({ move: moves[index], probability: odds[index] / total })),
      ...moves.slice(logits.length).map((move) => ({ move, probability: 0 })),
    ];
  }

  return { rank, act: async (seen) => (await rank(seen))[0].move };
}

/** The logit of each move that has an action. @param {any} runtime @param {any} session @param {Observed} observed */
async function score(runtime, session, { arrays, actions }) {
  /** @type {Record<string, unknown>} */
  const feed = {};
  for (const name of session.inputNames) {
    const { type, data, dims } = arrays[name];
    feed[name] = new runtime.Tensor(type, data, dims);
  }
  /** @type {Float32Array} */
  let output;
  try {
    output = (await session.run(feed)).logits.data;
  } catch (cause) {
    const advice = "play it with the players and the set that it was trained for";
    throw new InputError(`the network fails on what it is shown; ${advice}`, { cause });
  }
  const logits = actions.map((action) => output[action]);
  if (logits.every(Number.isFinite)) return logits;
  throw new InputError("the network does not give a finite score to each legal move");
}

/** @param {ArrayBuffer | Record<string, unknown>} contents as bytes, or as a bundler has parsed them */
function readDescription(contents) {
  if ("observation" in contents) return contents;
  return parseJson(new TextDecoder().decode(/** @type {ArrayBuffer} */ (contents)));
}

async function importRuntime() {
  try {
    return await import("onnxruntime-web");
  } catch (cause) {
    throw new Error("a network needs onnxruntime-web: npm install onnxruntime-web", { cause });
  }
}
