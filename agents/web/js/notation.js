/** Tiles, trains and moves, as text and as the engine's codes. */

import { blame, checkSize, InputError, listOf, quote, range, readAs } from "./input.js";
import {
  DRAW,
  MAX_MOVE_CHARS,
  MAX_TILES_CHARS,
  MEXICAN,
  NOTATION,
  NUMBERS,
  PASS,
  PENALTY,
} from "./tables.js";

/** @typedef {[first: number, second: number]} Halves */

const TILE = new RegExp(`^(?:${NOTATION.tile})$`);
const PLAY = new RegExp(`^(?:${NOTATION.play})$`);
const TRAIN = new RegExp(`^(?:${NOTATION.train})$`);
const NEXT_TILE = new RegExp(`^(?:${NOTATION.next_tile})`);
const DOUBLE = new RegExp(NOTATION.double, "g");
const WORDS = new Map(Object.entries(NOTATION.words));
/** @type {Map<unknown, Halves>} */
const PLAIN_TILES = new Map(
  range(NUMBERS).flatMap((a) => range(NUMBERS).map((b) => [`${a}-${b}`, [a, b]])),
);
const WORD_OF = { [DRAW]: "draw", [PASS]: "pass", [PENALTY]: "penalty" };

/** @param {number} train @param {number} inner @param {number} outer */
export function packPlay(train, inner, outer) {
  return (train << 10) | (inner << 5) | outer;
}

/** The train, inner number and outer number. @param {number} code */
export function unpackPlay(code) {
  return [code >> 10, (code >> 5) & 31, code & 31];
}

/** @param {Halves} halves */
export function tileCode([a, b]) {
  return packPlay(0, Math.max(a, b), Math.min(a, b));
}

/** @param {number} code of a tile, or of a play */
export function tileText(code) {
  const [, a, b] = unpackPlay(code);
  return `${Math.max(a, b)}-${Math.min(a, b)}`;
}

/** @param {number} index */
export function trainText(index) {
  return index === MEXICAN ? "M" : String(index);
}

/** @param {number} code @returns {string} */
export function moveText(code) {
  const [train, inner, outer] = unpackPlay(code);
  return Reflect.get(WORD_OF, code) ?? `${inner}-${outer}@${trainText(train)}`;
}

/** The places of a mask's bits, lowest first. @param {number} mask */
export function bitsOf(mask) {
  return range(NUMBERS).filter((bit) => (mask >> bit) & 1);
}

/** The tiles of one of the engine's sets, highest first. @param {ArrayLike<number>} masks */
export function tilesIn(masks) {
  return range(NUMBERS)
    .flatMap((high) => bitsOf(masks[high] & ((2 << high) - 1)).map((low) => `${high}-${low}`))
    .reverse();
}

/** @param {unknown} text */
function tidy(text, limit = MAX_MOVE_CHARS) {
  if (typeof text !== "string" || text.length > limit) return "";
  const plain = text.normalize("NFKC").replaceAll("\ufeff", "").toLowerCase();
  return plain.trim().replace(/\s+/g, " ").replace(DOUBLE, "$1-$1");
}

/** Text that is tidy already, as nearly all is, matches at once. @param {RegExp} form @param {unknown} text */
function match(form, text) {
  return (typeof text === "string" && form.exec(text)) || form.exec(tidy(text));
}

/** @param {unknown} text @returns {Halves} */
export function readHalves(text) {
  const plain = PLAIN_TILES.get(text);
  if (plain) return plain;
  const pair = Array.isArray(text) ? text.map((half) => readAs("int", half)) : [];
  const isPair = pair.length === 2 && pair.every(Number.isInteger);
  const found = match(TILE, isPair ? pair.join("-") : text);
  if (!found) throw new InputError(`${quote(text)} is not a tile; write it as 12-5`);
  return [Number(found[1]), Number(found[2])];
}

/** @param {string} line */
function splitTiles(line) {
  checkSize("a line of tiles", line.length, MAX_TILES_CHARS);
  /** @type {Halves[]} */
  const halves = [];
  for (let rest = tidy(line, MAX_TILES_CHARS); rest; ) {
    const found = NEXT_TILE.exec(rest);
    if (!found)
      throw new InputError(`${quote(rest.split(" ")[0])} is not a tile; write it as 12-5`);
    halves.push([Number(found[1]), Number(found[2])]);
    rest = rest.slice(found[0].length);
  }
  return halves;
}

/** @param {Halves} halves @param {number} highest */
export function checkInSet(halves, highest) {
  if (halves[0] > highest || halves[1] > highest) {
    const tile = `${Math.max(...halves)}-${Math.min(...halves)}`;
    throw new InputError(`the ${tile} is not in a double-${highest} set`);
  }
}

/**
 * The numbers, in the order written, of a list of tiles or of a line such as "12-5, 5-3".
 * @param {string} name @param {unknown} tiles @param {number} highest
 */
export function readTiles(name, tiles, highest) {
  const given = typeof tiles === "string" ? tiles : listOf(name, tiles);
  return blame(name, () => {
    const halves = typeof given === "string" ? splitTiles(given) : [...given].map(readHalves);
    for (const tile of halves) checkInSet(tile, highest);
    return halves;
  });
}

/** The train's index. @param {unknown} text @param {number} seats */
export function readTrain(text, seats) {
  const found = match(TRAIN, typeof text === "number" ? String(text) : text);
  if (!found || Number(found[2]) >= seats) {
    throw new InputError(
      `${quote(text)} is not a train; write a seat from 0 to ${seats - 1}, or M`,
    );
  }
  return found[1] ? MEXICAN : Number(found[2]);
}

/**
 * A move as typed: the code of a draw or pass, or two numbers and the train if one is named.
 * @param {unknown} text
 * @returns {number | {halves: Halves, train: "M" | number | null}}
 */
export function readMove(text) {
  const found = match(PLAY, text);
  if (found) {
    const train = found[3] ? "M" : found[4] ? Number(found[4]) : null;
    return { halves: [Number(found[1]), Number(found[2])], train };
  }
  const word = WORDS.get(tidy(text));
  if (word) return word === "draw" ? DRAW : PASS;
  throw new InputError(`${quote(text)} is not a move; write 12-5@2, 12-5@M, draw or pass`);
}

/**
 * The code of a move that names its train, as written and whether legal or not.
 * @param {unknown} text @param {number} seats @param {number} highest
 */
export function readCode(text, seats, highest) {
  const typed = readMove(text);
  if (typeof typed === "number") return typed;
  const { halves, train } = typed;
  checkInSet(halves, highest);
  if (train === "M") return packPlay(MEXICAN, ...halves);
  if (train !== null && train < seats) return packPlay(train, ...halves);
  throw new InputError(`the train of ${quote(text)} must be M, or a seat from 0 to ${seats - 1}`);
}
