/**
 * The stored matches. Each has a key of its own: the id of the page that began it, and a random
 * number. The keys `ID` and `ID previous`, which version 1 used, are just two more matches.
 */

import { data } from "./data.js";
import { recall, storedKeys, wasRefused } from "./storage.js";

/**
 * @typedef {object} Save what is stored, as JSON
 * @property {string} record one line of a record file
 * @property {number} round a record does not say whether a round without moves has been dealt
 * @property {string[]} order the tiles as they stand on the rack
 * @property {number} [time] when it was stored, in milliseconds
 */

/** @param {string} key */
export const isMatchKey = (key) => /^[0-9a-f]{16}( |$)/.test(key);

const matchKeys = () => storedKeys().filter(isMatchKey);

export function newKey() {
  const [number] = crypto.getRandomValues(new BigUint64Array(1));
  return `${data.id} ${number.toString(36)}`;
}

/**
 * @param {string} key
 * @returns {Save?} null if it is gone or is not JSON
 */
export function readSave(key) {
  try {
    return JSON.parse(recall(key) ?? "null");
  } catch {
    return null;
  }
}

/** The keys of every match, the latest first. Pages that share a storage share their matches. */
export function savedKeys() {
  const dated = matchKeys().map((key) => ({ key, time: readSave(key)?.time ?? 0 }));
  dated.sort((a, b) => b.time - a.time || a.key.localeCompare(b.key));
  return dated.map(({ key }) => key);
}

/** Whether closing this tab would lose a match, or some of its moves. */
export const anyUnsaved = () => matchKeys().some(wasRefused);
