/** A trained policy, which the engine runs. */

import { InputError, isTable, parseJson } from "./input.js";
import { moveText } from "./notation.js";
import { readPosition } from "./position.js";
import { MAX_VIEW_CHARS } from "./tables.js";
import { readView, VIEW_FORMAT } from "./view.js";

export class Opponent {
  #core;
  #weights;
  #entryPoint;

  /** @param {import("./core.js").Core} core @param {Uint8Array | ArrayBuffer} weights */
  constructor(core, weights) {
    this.#core = core;
    this.#weights = new Uint8Array(weights);
    const [features, length] = new Float32Array(this.#weights.buffer, 0, weights.byteLength >> 2);
    if (length * 4 !== weights.byteLength) {
      throw new InputError("not the bytes of a weights.bin, or cut short");
    }
    this.#entryPoint = `score_v${features}`;
    if (!core.has(this.#entryPoint)) {
      throw new InputError(`the weights need features v${features}, which this engine lacks`);
    }
  }

  /** @param {unknown} viewOrPosition */
  act(viewOrPosition) {
    return this.rank(viewOrPosition)[0].move;
  }

  /** @param {unknown} viewOrPosition */
  rank(viewOrPosition) {
    const scored = this.#core.score(this.#entryPoint, this.#read(viewOrPosition), this.#weights);
    if (!scored.every(({ logit }) => Number.isFinite(logit))) {
      throw new InputError("the policy's scores are not finite: its weights are too large");
    }
    scored.sort((a, b) => b.logit - a.logit);
    const odds = scored.map(({ logit }) => Math.exp(logit - scored[0].logit));
    const total = odds.reduce((sum, each) => sum + each);
    return scored.map(({ code }, index) => ({
      move: moveText(code),
      probability: odds[index] / total,
    }));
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
