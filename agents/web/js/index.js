/** A Mexican Train opponent, and a small game to play it in. index.d.ts describes each export. */

import { startCore } from "./core.js";
import { load } from "./files.js";
import { Game } from "./game.js";
import { checkChoice, tidyFields, tidyName } from "./input.js";
import { Opponent, readWeights } from "./opponent.js";
import { readRecords } from "./records.js";
import { LEVELS } from "./tables.js";

export { InputError } from "./input.js";
export { handSizes, PRESETS, RULE_OPTIONS, readRules } from "./rules.js";
export { CHICKENFOOT_TOES, LEVELS } from "./tables.js";

// "int" reads any numeral, and so would round a seed.
const OPPONENT_OPTIONS = { temperature: "int", seed: "any", files: "dict" };
const GAME_OPTIONS = ["rules", "seed", "deals", "onlyRound", "starter"];

/** @type {typeof import("./index.d.ts").loadOpponent} */
export async function loadOpponent(options = {}) {
  const { level, ...rest } = tidyFields(options, { level: "str", ...OPPONENT_OPTIONS }, "option");
  const name = level === undefined ? "weights" : checkChoice("level", tidyName(`${level}`), LEVELS);
  const [core, weights] = await Promise.all([
    load("engine.wasm", rest.files, startCore),
    load(`${name}.bin`, rest.files, readWeights),
  ]);
  weights.playOuts ??= await load("champion.bin", rest.files, readWeights);
  return new Opponent(core, weights, rest);
}

/** @type {typeof import("./index.d.ts").loadEngine} */
export async function loadEngine(wasm) {
  const core = await load("engine.wasm", () => wasm, startCore);
  return {
    opponent(weights, options) {
      const given = tidyFields({ ...options }, OPPONENT_OPTIONS, "option");
      return new Opponent(core, readWeights(weights), given);
    },
    newGame(options = {}) {
      for (const name of Object.keys(options)) checkChoice("game option", name, GAME_OPTIONS);
      return new Game(core, options);
    },
    readRecords: (text) => readRecords(core, text),
  };
}
