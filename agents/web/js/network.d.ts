/** A network of your own, run by `onnxruntime-web`. */

import type { Move, OpponentOptions, Ranked, Seen } from "./index.js";

/** It remembers no game, so one can play every seat of every table. */
export interface Network {
  /** The legal move with the highest logit. */
  act(viewOrPosition: Seen): Promise<Move>;
  /** Every legal move with its probability, best first. */
  rank(viewOrPosition: Seen): Promise<Ranked[]>;
}

export interface NetworkOptions {
  /** As for `loadOpponent`. It reads `engine.wasm`, `network.json` and `network.onnx`. */
  files?: OpponentOptions["files"];
  /** A module to use in place of `onnxruntime-web`, such as the global `ort` of a script tag. */
  runtime?: unknown;
}

/** The network that was exported to this folder. */
export function loadNetwork(options?: NetworkOptions): Promise<Network>;
