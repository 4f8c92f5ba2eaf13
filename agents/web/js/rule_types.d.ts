// Generated with engine.wasm.
export type Preset = "standard" | "strict" | "chickenfoot" | "fast" | "private" | "party";
export interface FullRules {
  num_players: number;
  highest_double: number;
  hand_size: number;
  rounds: number;
  engine: "set_aside" | "drawn" | "highest";
  first_turn: "free" | "own_train" | "whole_train" | "until_started";
  doubles: "play_again" | "cover" | "chickenfoot" | "no_cover";
  go_out_on_double: false | true;
  mark_on_failed_cover: false | true;
  mexican_train: "shared" | "optional" | "none";
  double_blank: number;
  draws: "each_tile" | "each_turn";
  marker_off: "own_train" | "any_play";
  finish_first_lap: false | true;
}
