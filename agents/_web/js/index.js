/** A Mexican Train opponent, and a small game to play it in. index.d.ts describes each export. */

import { Core } from "./core.js";
import { Game } from "./game.js";
import { checkChoice } from "./input.js";
import { Opponent } from "./opponent.js";
import { readRecords } from "./records.js";

export { InputError } from "./input.js";
export { handSizes, PRESETS, RULE_OPTIONS, readRules } from "./rules.js";
export { CHICKENFOOT_TOES } from "./tables.js";

const GAME_OPTIONS = ["rules", "seed", "deals", "onlyRound", "starter"];

/** @type {typeof import("./index.d.ts").loadOpponent} */
export async function loadOpponent() {
  const weights = bytesAt(new URL("./weights.bin", import.meta.url));
  const [engine, bytes] = await Promise.all([loadEngine(), weights]);
  return engine.opponent(bytes);
}

/** @type {typeof import("./index.d.ts").loadEngine} */
export async function loadEngine(wasm) {
  const bytes = wasm ?? (await bytesAt(new URL("./engine.wasm", import.meta.url)));
  const core = new Core((await WebAssembly.instantiate(new Uint8Array(bytes))).instance);
  return {
    opponent: (weights) => new Opponent(core, weights),
    newGame(options = {}) {
      for (const name of Object.keys(options)) checkChoice("game option", name, GAME_OPTIONS);
      return new Game(core, options);
    },
    readRecords: (text) => readRecords(core, text),
  };
}

/** @param {URL} url @returns {Promise<Uint8Array>} */
async function bytesAt(url) {
  if (url.protocol === "file:") {
    const files = "node:fs/promises"; // by a variable, so that bundlers leave it alone
    return (await import(/* @vite-ignore */ /* webpackIgnore: true */ files)).readFile(url);
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot load ${url}: ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}
