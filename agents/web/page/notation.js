/** Tiles and moves, from the text in which the engine gives them. */

/** @typedef {{move: string, tile: string, inner: number, outer: number, train: string}} Play */

/** @param {string} tile */
export function numbersOf(tile) {
  return /** @type {[number, number]} */ (tile.split("-").map(Number));
}

/**
 * A tile's name, high number first, however it is turned.
 * @param {string} turned
 */
export function tileOf(turned) {
  return numbersOf(turned)
    .sort((a, b) => b - a)
    .join("-");
}

/**
 * The same tile, the other way up.
 * @param {string} turned
 */
export const reversed = (turned) => numbersOf(turned).reverse().join("-");

/** @param {Play} play */
export const isDouble = (play) => play.inner === play.outer;

/**
 * @param {string} move
 * @returns {Play?} null unless the move lays a tile
 */
export function playIn(move) {
  const [turned, train] = move.split("@");
  if (!train) return null;
  const [inner, outer] = numbersOf(turned);
  return { move, tile: tileOf(turned), inner, outer, train };
}

/**
 * The moves that lay a tile.
 * @param {string[]} moves
 */
export const playsIn = (moves) => moves.flatMap((move) => playIn(move) ?? []);
