/** Values as people type them, and the errors for bad ones. */

/** @typedef {Record<string, any>} Fields */

export class InputError extends Error {
  name = "InputError";
}

const YES = ["true", "yes", "y", "on", "1"];
const NO = ["false", "no", "n", "off", "0"];

/** A value, cut to a length that suits a message. @param {unknown} value */
export function quote(value) {
  const isJson = typeof value === "string" || Array.isArray(value) || isTable(value);
  const text = isJson ? JSON.stringify(value) : String(value);
  return text.length > 60 ? `${text.slice(0, 57)}...` : text;
}

/**
 * Do `work`, and put `source` before any InputError of it.
 * @template T
 * @param {string | (() => string)} source
 * @param {() => T} work
 */
export function blame(source, work) {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`${typeof source === "string" ? source : source()}: ${error.message}`);
  }
}

/** @param {string} text @returns {any} */
export function parseJson(text) {
  let value;
  try {
    value = JSON.parse(text.replace(/^\ufeff/, ""));
  } catch (error) {
    throw new InputError(`not valid JSON: ${/** @type {Error} */ (error).message}`.split("\n")[0]);
  }
  refuseRepeats(text);
  return value;
}

/** JSON.parse keeps the last of a repeated key without a word. @param {string} json */
function refuseRepeats(json) {
  const objects = [];
  for (const [token, key, colon] of json.matchAll(/("[^"\\]*(?:\\.[^"\\]*)*")\s*(:)?|[{}]/g)) {
    if (token === "{") objects.unshift(new Set());
    if (token === "}") objects.shift();
    if (!colon) continue;
    if (objects[0].has(key)) throw new InputError(`${quote(JSON.parse(key))} is given twice`);
    objects[0].add(key);
  }
}

/** Not a list, nor a Map, whose keys would seem to be none. @param {any} value @returns {value is Fields} */
export function isTable(value) {
  return typeof value === "object" && value !== null && !(Symbol.iterator in value);
}

/** `Num-Players` and `num players` are both `num_players`. @param {string} name */
export function tidyName(name) {
  if (/^[a-z_]*$/.test(name)) return name;
  return name.normalize("NFKC").toLowerCase().replaceAll("-", " ").trim().replace(/\s+/g, "_");
}

/**
 * `fields` under the names in `types`, with text such as "4" or "yes" read as its type.
 * A null field is left out.
 * @param {unknown} fields @param {Record<string, string>} types @param {string} kind
 */
export function tidyFields(fields, types, kind) {
  if (!isTable(fields)) throw new InputError(`expected a table of ${kind}s, not ${quote(fields)}`);
  /** @type {Fields} */
  const tidy = {};
  for (const key of Object.keys(fields)) {
    const value = fields[key];
    const name = Object.hasOwn(types, key) ? key : tidyName(key);
    if (!Object.hasOwn(types, name)) throw unknown(kind, name, Object.keys(types));
    if (name in tidy) throw new InputError(`${kind} ${quote(name)} is given twice`);
    if (value !== null && value !== undefined) tidy[name] = readAs(types[name], value);
  }
  return tidy;
}

/** @param {string} type @param {any} value */
export function readAs(type, value) {
  if (type === "bool" && ["string", "number"].includes(typeof value)) {
    const word = tidyName(String(value));
    if (YES.includes(word) || NO.includes(word)) return YES.includes(word);
  }
  if (type !== "int" || typeof value !== "string") return value;
  const numeral = value.normalize("NFKC").replace(/(\d)_(?=\d)/g, "$1");
  return /^\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*$/i.test(numeral) ? Number(numeral) : value;
}

/** @param {string} kind @param {unknown} name @param {readonly unknown[]} known */
function unknown(kind, name, known) {
  return new InputError(`unknown ${kind} ${quote(name)}; allowed: ${known.join(", ")}`);
}

/** @param {string} name @param {any} value @param {readonly unknown[]} choices @returns {string} */
export function checkChoice(name, value, choices) {
  if (!choices.includes(value)) throw unknown(name, value, choices);
  return value;
}

/** @param {string} name @param {any} value @param {number} low @param {number} high @returns {number} */
export function checkInt(name, value, low, high) {
  if (Number.isInteger(value) && low <= value && value <= high) return value;
  throw new InputError(
    `${name} must be a whole number from ${low} to ${high}, not ${quote(value)}`,
  );
}

/** @param {string} name @param {unknown} value */
export function checkBool(name, value) {
  if (typeof value === "boolean") return value;
  throw new InputError(`${name} must be true or false, not ${quote(value)}`);
}

/** @param {string} name @param {unknown} value @param {number} [length] @returns {any[]} */
export function listOf(name, value, length) {
  if (!Array.isArray(value)) throw new InputError(`${name} must be a list, not ${quote(value)}`);
  if (length !== undefined && value.length !== length) {
    throw new InputError(
      `${name} must have ${length} entries under these rules, not ${value.length}`,
    );
  }
  return value;
}

/** @param {string} what @param {number} size @param {number} limit */
export function checkSize(what, size, limit, unit = "characters") {
  if (size <= limit) return;
  throw new InputError(`${what} is limited to ${limit.toLocaleString("en")} ${unit}`);
}

/** Every format is at version 1. @param {string} kind @param {unknown} version */
export function checkVersion(kind, version) {
  if (checkInt("version", version, 1, 1_000_000) > 1) {
    throw new InputError(`${kind} version ${version} needs a newer mexitrain`);
  }
}

/** The numbers from 0 up to `count`. @param {number} count */
export function range(count) {
  const numbers = [];
  while (numbers.length < count) numbers.push(numbers.length);
  return numbers;
}
