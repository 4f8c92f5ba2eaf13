/** The form for a new match. Its rules, their limits and the presets come from the engine. */

import { handSizes, InputError, PRESETS, RULE_OPTIONS, readRules } from "../js/index.js";
import { data, opponents } from "./data.js";
import { byId, closeDialogs, html, openDialog, usable } from "./dom.js";
import { domino } from "./pieces.js";
import { optionLabel, valueLabel } from "./rule_words.js";
import { capital, counted, printable } from "./words.js";

/** @import { Rules } from "../js/index.js" */
/** @typedef {{rules: Rules, against: string[], name: string}} Choices */

const UP_FRONT = ["num_players", "rounds"];
const HOUSE_RULES = RULE_OPTIONS.filter(({ name }) => ![...UP_FRONT, "hand_size"].includes(name));
const LARGEST_SET = Number(RULE_OPTIONS.find(({ name }) => name === "highest_double")?.high);
const LONGEST_LIST = 20; // a number with more values than this is typed

const form = /** @type {HTMLFormElement} */ (byId("setup").firstElementChild);
/** @param {string} name */
const control = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
/**
 * @param {number} low
 * @param {number} high
 */
const range = (low, high) => Array.from({ length: high - low + 1 }, (_, index) => low + index);

/** The tables on offer: each opponent alone, and the mixed one that the page was written for. */
const lineups = opponents.map((name) => [name]);
if (new Set(data.against).size > 1) lineups.push(data.against);

/**
 * The preset's set, which grows for a large table; null once the person has chosen a set.
 * @type {number?}
 */
let leastSet = null;
/** The players to go back to after a preset that has its own number of them. */
let ownPlayers = "";

/**
 * @param {string} label
 * @param {HTMLElement} input
 */
const field = (label, input) => html("label", {}, label, input);

/**
 * @param {string} name
 * @param {unknown[][]} options values and their labels
 */
function select(name, options) {
  const items = options.map(([value, label]) => new Option(`${label}`, `${value}`));
  return html("select", { name }, ...items);
}

/** @param {import("../js/index.js").RuleOption} option */
function ruleField({ name, choices, low = 0, high = Number.POSITIVE_INFINITY }) {
  const label = optionLabel(name);
  if (name === "rounds") return field(label, select(name, [])); // its list follows the set
  if (!choices && high - low >= LONGEST_LIST) {
    return field(label, html("input", { name, type: "number" }));
  }
  const options = (choices ?? range(low, high)).map((value) => [value, valueLabel(name, value)]);
  return field(label, select(name, options));
}

/**
 * Offer as many rounds as the set has.
 * @param {string} chosen
 */
function offerRounds(chosen) {
  const set = Number(control("highest_double").value);
  const most = Number(readRules({ highest_double: set, num_players: 2, hand_size: 2 }).rounds);
  const fewer = range(1, most - 1).map((count) => new Option(String(count)));
  control("rounds").replaceChildren(new Option(`All ${most}`, ""), ...fewer);
  control("rounds").value = Number(chosen) < most ? chosen : "";
}

/**
 * The options in the form. One left blank takes its usual value.
 * @returns {Rules}
 */
function typedRules() {
  const given = RULE_OPTIONS.filter(({ name }) => control(name).value !== "");
  return Object.fromEntries(
    given.map(({ name, choices }) => {
      const { value } = control(name);
      return [name, choices?.find((choice) => String(choice) === value) ?? Number(value)];
    }),
  );
}

function usualHand(set = Number(control("highest_double").value)) {
  return handSizes(Number(control("num_players").value), set).usual;
}

/**
 * The smallest set from `least` up that has a usual hand for the players.
 * @param {number} least
 */
function setForPlayers(least) {
  return range(least, LARGEST_SET).find((set) => usualHand(set)) ?? least;
}

/**
 * A preset replaces every rule, so nothing of an earlier choice changes its game.
 * @param {Rules} preset
 */
function takePreset(preset) {
  const rules = readRules(preset);
  for (const { name } of HOUSE_RULES) control(name).value = String(rules[name]);
  control("hand_size").value = "";
  control("num_players").value = String(preset.num_players ?? ownPlayers);
  leastSet = rules.highest_double;
}

/**
 * Bring the other fields into line with the one that has changed.
 * @param {string} changed
 */
function adjust(changed) {
  const rounds = control("rounds").value;
  if (changed === "preset") takePreset(PRESETS[control("preset").value]);
  if (changed === "num_players") ownPlayers = control("num_players").value;
  if (changed === "highest_double") leastSet = null;
  if (leastSet !== null && control("hand_size").value === "") {
    control("highest_double").value = String(setForPlayers(leastSet));
  }
  if (HOUSE_RULES.some(({ name }) => name === changed)) control("preset").value = presetOf();
  offerRounds(rounds);
  control("hand_size").placeholder = String(usualHand() ?? "");
  describe();
}

/** Say what the form adds up to, or what is wrong with it. */
function describe() {
  const summary = byId("setup-summary");
  let fault = "";
  try {
    const rules = readRules(typedRules());
    summary.textContent =
      `${rules.num_players} players, ${counted(Number(rules.rounds), "round")}, ` +
      `${rules.hand_size} tiles each from a double\u2011${rules.highest_double} set.`;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    fault = error.message.replace(/\w+_\w+/g, (name) => `“${optionLabel(name)}”`);
    summary.textContent = `${capital(fault)}.`;
    byId("house-rules", HTMLDetailsElement).open = true;
  }
  summary.classList.toggle("fault", !!fault);
  byId("start", HTMLButtonElement).disabled = !!fault;
}

/** The preset that gives the form's house rules for its players, or "". */
function presetOf() {
  const typed = typedRules();
  /** @param {string} name */
  const fits = (name) => {
    const { num_players: players = typed.num_players } = PRESETS[name];
    const rules = readRules(PRESETS[name]);
    rules.highest_double = setForPlayers(rules.highest_double);
    const same = HOUSE_RULES.every(
      ({ name, default: usual }) => (typed[name] ?? usual) === rules[name],
    );
    return same && players === typed.num_players;
  };
  // The last, since "party" is also the standard game for ten.
  return Object.keys(PRESETS).findLast(fits) ?? "";
}

/** @param {(choices: Choices) => void} begin */
export function listenToSetup(begin) {
  const tables = lineups.map((names) => capital(names.map(printable).join(", ")));
  const named = Object.keys(PRESETS).map((name) => [name, capital(name)]);
  const presets = select("preset", named);
  presets.append(html("option", { value: "", hidden: true }, "House rules"));
  byId("main-fields").append(
    field("Opponents", select("against", [...tables.entries()])),
    field("Rules", presets),
    field("Your name", html("input", { name: "player", placeholder: "You", maxlength: 40 })),
  );
  for (const option of RULE_OPTIONS.toReversed()) {
    byId(UP_FRONT.includes(option.name) ? "main-fields" : "rule-fields").prepend(ruleField(option));
  }
  byId("logo").append(domino([12, 5], false), domino([5, 5]), domino([5, 3], false));

  form.addEventListener("input", ({ target }) =>
    adjust(/** @type {HTMLInputElement} */ (target).name),
  );
  form.addEventListener("submit", () => {
    const name = control("player").value.trim() || "you";
    begin({
      rules: readRules(typedRules()),
      against: lineups[Number(control("against").value)],
      name,
    });
  });
}

/**
 * The form then keeps what it is given, however it is closed.
 * @param {Choices} choices
 */
export function fillSetup({ rules, against, name }) {
  const table = String(new Set(against).size > 1 ? data.against : against[0]);
  const index = lineups.findIndex((names) => String(names) === table);
  control("against").value = String(Math.max(index, 0));
  control("player").value = name === "you" ? "" : name;
  for (const [option, value] of Object.entries(rules)) control(option).value = String(value);
  // Left blank, it follows the players and the set.
  if (rules.hand_size === usualHand()) control("hand_size").value = "";
  offerRounds(String(rules.rounds));
  control("preset").value = presetOf();
  const preset = PRESETS[control("preset").value];
  leastSet = preset ? readRules(preset).highest_double : null;
  ownPlayers = String(preset?.num_players ? readRules().num_players : rules.num_players);
  adjust("");
}

export function showSetup() {
  closeDialogs();
  openDialog("setup");
  // Enter alone never takes a match off the table.
  [byId("cancel"), byId("start")].find(usable)?.focus({ preventScroll: true });
}
