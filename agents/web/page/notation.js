/** Tiles and moves, from the text in which the engine gives them. */

/** @typedef {{move: string, tile: string, inner: number, outer: number, train: string}} Play */

/** @param {string} tile */
export function numbersOf(tile) {
  return /** @type {[number, number]} */ (tile.split("-").map(Number));
}

/** A tile's name, high number first, however it is turned. @param {string} turned */
export function tileOf(turned) {
  return numbersOf(turned)
    .sort((a, b) => b - a)
    .join("-");
}

/** The moves that lay a tile. @param {string[]} moves @returns {Play[]} */
export function playsIn(moves) {
  return moves.flatMap((move) => {
    const [turned, train] = move.split("@");
    if (!train) return [];
    const [inner, outer] = numbersOf(turned);
    return [{ move, tile: tileOf(turned), inner, outer, train }];
  });
}
