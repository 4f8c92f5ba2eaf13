/** The options of a game, checked against the tables that Python wrote. */

import {
  blame,
  checkBool,
  checkChoice,
  checkInt,
  InputError,
  tidyFields,
  tidyName,
} from "./input.js";
import * as tables from "./tables.js";

/** @typedef {import("./input.js").Fields} Rules */

/** For forms, which offer yes before no. The tables list each choice at the engine's number for it. */
export const RULE_OPTIONS = /** @type {import("./index.js").RuleOption[]} */ (
  tables.RULE_OPTIONS.map((option) =>
    typeof option.default === "boolean" ? { ...option, choices: [true, false] } : option,
  )
);
/** @type {Record<string, Rules>} */
export const PRESETS = tables.PRESETS;
/** @type {Record<number, (number | null)[]>} */
const USUAL_HANDS = tables.USUAL_HANDS;

const PRESET_NAMES = Object.keys(PRESETS);
/** @type {Record<string, string>} */
const TYPES = tables.RULE_TYPES;

/** @param {number} highest */
export function setSize(highest) {
  return ((highest + 1) * (highest + 2)) / 2;
}

/** @param {number} seats @param {number} highest */
export function handSizes(seats, highest) {
  const usual = USUAL_HANDS[highest]?.[seats] ?? null;
  return { usual, largest: Math.floor((setSize(highest) - 1) / seats) };
}

/**
 * Every option, checked, with the usual values filled in.
 * @param {unknown} [options]
 * @param {number} [seatsSeen] by a position, which needs no hand_size even where none is usual
 * @returns {Rules}
 */
export function readRules(options = {}, seatsSeen = undefined) {
  const given = tidyFields(options, TYPES, "rule");
  /** @param {any} value */
  const tidy = (value) => (typeof value === "string" ? tidyName(value) : value);
  const preset = PRESETS[checkChoice("preset", tidy(given.preset ?? "standard"), PRESET_NAMES)];
  given.num_players ??= seatsSeen;
  /** @type {Rules} */
  const rules = {};
  for (const { name, default: usual } of RULE_OPTIONS) {
    const value = given[name] ?? preset[name] ?? usual;
    rules[name] = TYPES[name] === "str" ? tidy(value) : value;
  }
  for (const { name, low, high } of RULE_OPTIONS) {
    if (low !== undefined && high !== undefined) checkInt(name, rules[name], low, high);
  }
  const { num_players: seats, highest_double: highest } = rules;
  rules.rounds = checkInt("rounds", rules.rounds ?? highest + 1, 1, highest + 1);
  const size = `${seats} players on double-${highest}`;
  const { usual, largest } = handSizes(seats, highest);
  if (largest < 2) {
    throw new InputError(
      `${size} cannot be dealt 2 tiles each from ${setSize(highest)}; ` +
        "lower num_players or raise highest_double",
    );
  }
  rules.hand_size ??= usual ?? (seatsSeen ? Math.min(largest, tables.ANY_HAND) : null);
  if (rules.hand_size === null) {
    throw new InputError(`${size} has no usual hand; give hand_size, from 2 to ${largest}`);
  }
  blame(size, () => checkInt("hand_size", rules.hand_size, 2, largest));
  for (const { name, choices } of RULE_OPTIONS) {
    if (TYPES[name] === "bool") checkBool(name, rules[name]);
    else if (choices) checkChoice(name, rules[name], choices);
  }
  return rules;
}

/** The score of the whole set, which no hand can exceed. @param {Rules} rules */
export function mostPips(rules) {
  return rules.highest_double * setSize(rules.highest_double) + rules.double_blank;
}
