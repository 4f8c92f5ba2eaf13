// Generated with engine.wasm.
export type Preset = "standard" | "strict" | "chickenfoot" | "fast" | "private" | "party";
export interface FullRules {
  /** From 2 to 12. By default, 4. */
  num_players: number;
  /** From 3 to 18. By default, 12. */
  highest_double: number;
  /** By default, what is usual for the players and the set. */
  hand_size: number;
  /** By default, what is usual for the players and the set. */
  rounds: number;
  /** By default, "set_aside". */
  engine: "set_aside" | "drawn" | "highest";
  /** By default, "free". */
  first_turn: "free" | "own_train" | "whole_train" | "until_started";
  /** By default, "play_again". */
  doubles: "play_again" | "cover" | "chickenfoot" | "no_cover";
  /** By default, true. */
  go_out_on_double: false | true;
  /** By default, true. */
  mark_on_failed_cover: false | true;
  /** By default, "shared". */
  mexican_train: "shared" | "optional" | "none";
  /** From 0 to 100. By default, 0. */
  double_blank: number;
  /** By default, "each_tile". */
  draws: "each_tile" | "each_turn";
  /** By default, "own_train". */
  marker_off: "own_train" | "any_play";
  /** By default, false. */
  finish_first_lap: false | true;
}
