/** What mexitrain's Python environments would show the seat to move. */

import type { Move, OpponentOptions, Seen } from "./index.js";

export type Kind = "flat" | "moves" | "tiles" | "history";

/** One array, with a first axis of size 1, as ONNX runtimes take it. */
export interface Tensor {
  type: string;
  data: Int8Array | Int16Array | Int32Array | BigInt64Array | Float32Array;
  dims: number[];
}

export interface Observed {
  /** By name, with `action_mask` and `seat`. */
  arrays: Record<string, Tensor>;
  /** Every legal move. */
  moves: Move[];
  /**
   * The action that stands for each of `moves`. A draw or pass that your game allows, and our
   * rules would not, comes last in `moves` and has no action.
   */
  actions: number[];
}

export interface ObserverOptions {
  /** `"flat"` by default. The others may be combined. */
  observation?: Kind | Kind[];
  /** The version of the features in `"moves"`; `"v1"` by default. */
  features?: string;
  /** Whether to leave out the empty rows after the last legal move. */
  trim?: boolean;
  files?: OpponentOptions["files"];
}

/** A function from a view or a position to its observation. */
export function loadObserver(options?: ObserverOptions): Promise<(seen: Seen) => Observed>;
