/** The options of a game in plain words. One that is missing here goes by the engine's name. */

import { capital } from "./words.js";

/**
 * For each option, its label and those of its values.
 * @type {Record<string, [string, Record<string, string>?]>}
 */
const WORDS = {
  num_players: ["Players"],
  highest_double: ["Highest double"],
  hand_size: ["Tiles each"],
  engine: [
    "The engine",
    {
      set_aside: "Is set aside",
      drawn: "Is dealt or drawn",
      highest: "Is the highest double dealt",
    },
  ],
  first_turn: [
    "First turn",
    {
      free: "Like any other",
      own_train: "Own train only",
      whole_train: "Lay a whole train",
      until_started: "Own train until it is started",
    },
  ],
  doubles: [
    "After a double",
    {
      play_again: "Play again, anywhere",
      cover: "Cover it at once",
      chickenfoot: "Chickenfoot",
      no_cover: "Nobody must cover it",
    },
  ],
  go_out_on_double: ["Go out on a double"],
  mark_on_failed_cover: ["Marker for failing to cover"],
  mexican_train: ["Mexican train", { shared: "Shared", optional: "May be declined", none: "None" }],
  double_blank: ["The 0-0 scores"],
  draws: ["Draw", { each_tile: "Once for each tile owed", each_turn: "Once a turn" }],
  marker_off: ["A marker comes off", { own_train: "On your own train", any_play: "With any play" }],
  finish_first_lap: ["Everyone gets a first turn"],
};

/** @param {string} name */
const plain = (name) => capital(name.replaceAll("_", " "));

/** @param {string} name */
export const optionLabel = (name) => WORDS[name]?.[0] ?? plain(name);

/**
 * @param {string} name
 * @param {string | number | boolean} value
 */
export function valueLabel(name, value) {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return WORDS[name]?.[1]?.[value] ?? plain(String(value));
}
