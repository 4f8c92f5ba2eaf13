/** A trained policy, which the engine runs. */

import { readSeed } from "./game.js";
import { InputError, isTable, parseJson, quote } from "./input.js";
import { moveText } from "./notation.js";
import { readPosition } from "./position.js";
import { MAX_VIEW_CHARS } from "./tables.js";
import { readView, VIEW_FORMAT } from "./view.js";

/** @typedef {ReturnType<typeof readWeights>} Weights */

export const OPPONENT_OPTIONS = { temperature: "int", seed: "int", files: "dict" };

/** @param {Uint8Array | ArrayBuffer} contents of a `.bin` file */
export function readWeights(contents) {
  const bytes = new Uint8Array(contents);
  const [features, length] = new Float32Array(bytes.buffer, 0, bytes.length >> 2);
  if (length * 4 !== bytes.length) {
    throw new InputError("not the bytes of a weights.bin, or cut short");
  }
  return { bytes, features };
}

export class Opponent {
  #core;
  #weights;
  #temperature;
  #stream;
  #draws = 0;

  /**
   * @param {import("./core.js").Core} core @param {Weights} weights
   * @param {import("./index.js").OpponentOptions} options
   */
  constructor(core, weights, { temperature = 0, seed }) {
    if (!core.has(`score_v${weights.features}`)) {
      throw new InputError(
        `the weights need features v${weights.features}, which this engine lacks`,
      );
    }
    if (!(Number.isFinite(temperature) && temperature >= 0)) {
      throw new InputError(`temperature must be a number from 0 up, not ${quote(temperature)}`);
    }
    this.#core = core;
    this.#weights = weights;
    this.#temperature = temperature;
    this.#stream = readSeed(temperature ? seed : (seed ?? 0));
  }

  /** @param {unknown} viewOrPosition */
  act(viewOrPosition) {
    const scored = this.#score(this.#read(viewOrPosition));
    const varies = this.#temperature && scored.length > 1;
    return moveText(scored[varies ? this.#draw(softmax(scored, this.#temperature)) : 0].code);
  }

  /** @param {unknown} viewOrPosition */
  rank(viewOrPosition) {
    const scored = this.#score(this.#read(viewOrPosition));
    const chances = softmax(scored, 1);
    return scored.map(({ code }, index) => ({ move: moveText(code), probability: chances[index] }));
  }

  /** The legal moves and their logits, highest first. @param {import("./core.js").State} state */
  #score(state) {
    const { features, bytes } = this.#weights;
    const scored = this.#core.score(`score_v${features}`, state, bytes);
    if (!scored.every(({ logit }) => Number.isFinite(logit))) {
      throw new InputError("the policy's scores are not finite: its weights are too large");
    }
    return scored.sort((a, b) => b.logit - a.logit);
  }

  /** An index, by these chances. @param {number[]} chances */
  #draw(chances) {
    const roll = (this.#core.call("child_seed", this.#stream, this.#draws++) >>> 0) / 2 ** 32;
    let [index, below] = [0, chances[0]];
    while (below <= roll && index < chances.length - 1) below += chances[++index];
    return index;
  }

  /** @param {unknown} source */
  #read(source) {
    if (typeof source === "string" && source.length > MAX_VIEW_CHARS) {
      throw new InputError(
        `a view or position is limited to ${MAX_VIEW_CHARS.toLocaleString("en")} characters`,
      );
    }
    const fields = typeof source === "string" ? parseJson(source) : source;
    const isView = isTable(fields) && (fields.format === VIEW_FORMAT || "history" in fields);
    return (isView ? readView : readPosition)(this.#core, fields);
  }
}

/** @param {{logit: number}[]} scored highest first @param {number} temperature */
function softmax(scored, temperature) {
  const odds = scored.map(({ logit }) => Math.exp((logit - scored[0].logit) / temperature));
  const total = odds.reduce((sum, each) => sum + each);
  return odds.map((each) => each / total);
}
