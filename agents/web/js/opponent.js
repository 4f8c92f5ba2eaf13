/** A trained policy, or a search over one, which the engine runs. */

import { loadNow } from "./files.js";
import { readSeed } from "./game.js";
import {
  checkBool,
  checkSize,
  InputError,
  isTable,
  parseJson,
  quote,
  tidyFields,
} from "./input.js";
import { moveText } from "./notation.js";
import { readPosition } from "./position.js";
import { MAX_VIEW_CHARS, SEARCH_FLOATS } from "./tables.js";
import { readView, VIEW_FORMAT } from "./view.js";

/** @import { State, Weights } from "./core.js" */
/** @typedef {{code: number, logit: number}[]} Scored the legal moves */

const RANK_OPTIONS = { pips: "bool" };

/** @param {Uint8Array | ArrayBuffer} contents of a `.bin` file @returns {Weights} */
export function readWeights(contents) {
  const bytes = new Uint8Array(contents);
  if (!bytes.length) {
    throw new InputError("it is empty; if you exported a network, use loadNetwork of network.js");
  }
  const floats = new Float32Array(bytes.buffer, 0, bytes.length >> 2);
  const [features, length] = floats;
  if (![0, SEARCH_FLOATS].includes(bytes.length / 4 - length)) {
    throw new InputError("not the bytes of a weights.bin, or cut short");
  }
  const policy = { bytes, features };
  return { ...policy, search: bytes.slice(4 * length), playOuts: floats[length] ? null : policy };
}

export class Opponent {
  #core;
  #weights;
  #searches;
  /** The search that prices moves: its own, or else master once that is needed. */
  #pricer;
  #files;
  #temperature;
  #seed;
  #stream;
  #draws = 0;

  /**
   * @param {import("./core.js").Core} core @param {Weights} weights
   * @param {import("./index.js").OpponentOptions} options
   */
  constructor(core, weights, { temperature = 0, seed, files }) {
    const { features } = weights;
    if (!core.has(`score_v${features}`)) {
      throw new InputError(`the weights need features v${features}, which this engine lacks`);
    }
    if (!(Number.isFinite(temperature) && temperature >= 0)) {
      throw new InputError(`temperature must be a number from 0 up, not ${quote(temperature)}`);
    }
    this.#core = core;
    this.#weights = weights;
    this.#files = files;
    this.#searches = weights.search.length > 0;
    this.#pricer = this.#searches ? this.#completed(weights) : null;
    this.#temperature = temperature;
    this.#seed = readSeed(seed ?? 0);
    this.#stream = seed === undefined ? null : this.#seed;
  }

  /** @param {unknown} viewOrPosition */
  act(viewOrPosition) {
    const state = readState(this.#core, viewOrPosition);
    const scored = bestFirst(this.#score(state));
    const varies = this.#temperature && scored.length > 1;
    const place = varies ? this.#draw(softmax(scored, this.#temperature)) : 0;
    return moveText(this.#ownFirst(state, scored)[place]);
  }

  /** @param {unknown} viewOrPosition @param {unknown} [options] */
  rank(viewOrPosition, options) {
    const { pips = false } = tidyFields(isTable(options) ? options : {}, RANK_OPTIONS, "option");
    const state = readState(this.#core, viewOrPosition);
    const scored = this.#searches ? this.#score(state) : bestFirst(this.#score(state));
    const chances = this.#searches ? [1] : softmax(scored, 1);
    const costs = checkBool("pips", pips) ? this.#costs(state) : null;
    return this.#ownFirst(state, scored).map((code, place) => ({
      move: moveText(code),
      probability: chances[place] ?? 0,
      ...costs?.get(code),
    }));
  }

  /** @param {unknown} viewOrPosition */
  whyNoCosts(viewOrPosition) {
    return this.#core.fault("why_not_ours", [readState(this.#core, viewOrPosition)]);
  }

  /** A needless draw or pass, which is never first, scores -Infinity. @param {State} state */
  #score(state) {
    const scored = this.#core.score(state, this.#weights);
    if (scored[0].logit > -Infinity && scored.every(({ logit }) => logit < Infinity)) return scored;
    throw new InputError("the policy's scores are not finite: its weights are too large");
  }

  /** The moves in their order, but a search puts its own first. @param {State} state @param {Scored} scored */
  #ownFirst(state, scored) {
    const codes = scored.map(({ code }) => code);
    if (!this.#searches) return codes;
    return [...new Set([this.#core.choose(state, this.#weights, this.#seed), ...codes])];
  }

  /** @param {State} state */
  #costs(state) {
    this.#pricer ??= this.#completed(loadNow("master.bin", this.#files, readWeights));
    return this.#core.price(state, this.#pricer, this.#seed);
  }

  /** @param {Weights} weights of a search */
  #completed(weights) {
    if (!weights.search.length) throw new InputError("master.bin holds a policy, not a search");
    weights.playOuts ??= loadNow("champion.bin", this.#files, readWeights);
    return weights;
  }

  /** An index, by these chances. @param {number[]} chances */
  #draw(chances) {
    this.#stream ??= readSeed(); // only now, since Cloudflare allows no randomness at start-up
    const roll = (this.#core.call("child_seed", this.#stream, this.#draws++) >>> 0) / 2 ** 32;
    let index = 0;
    let below = chances[0];
    while (below <= roll && index < chances.length - 1) below += chances[++index];
    return index;
  }
}

/** The state of a view or a position. @param {import("./core.js").Core} core @param {unknown} source */
export function readState(core, source) {
  if (typeof source === "string") checkSize("a view or position", source.length, MAX_VIEW_CHARS);
  const fields = typeof source === "string" ? parseJson(source) : source;
  const isView = isTable(fields) && (fields.format === VIEW_FORMAT || "history" in fields);
  return (isView ? readView : readPosition)(core, fields);
}

/** @param {Scored} scored */
function bestFirst(scored) {
  return scored.sort((a, b) => b.logit - a.logit);
}

/** @param {Scored} scored best first @param {number} temperature */
function softmax(scored, temperature) {
  const odds = scored.map(({ logit }) => Math.exp((logit - scored[0].logit) / temperature));
  const total = odds.reduce((sum, each) => sum + each);
  return odds.map((each) => each / total);
}
