/** Deals as records hold them, and decks as the engine does: the hands in turn, then the boneyard. */

import { InputError, isTable, listOf, quote, range } from "./input.js";
import { checkInSet, packPlay, readHalves, tileCode, tileText } from "./notation.js";
import { setSize } from "./rules.js";

/** @import { Rules } from "./rules.js" */

/** @param {Rules} rules @param {number} round @param {unknown} deal */
export function readDeck(rules, round, deal) {
  if (!isTable(deal) || !("hands" in deal && "boneyard" in deal)) {
    throw new InputError(`expected {"hands": [...], "boneyard": [...]}, not ${quote(deal)}`);
  }
  const highest = rules.highest_double;
  const hands = listOf("hands", deal.hands, rules.num_players).flatMap((hand, seat) =>
    listOf(`the hand of seat ${seat}`, hand, rules.hand_size),
  );
  const tiles = Array.from(hands.concat(listOf("boneyard", deal.boneyard)), readHalves);
  const engine = rules.engine === "set_aside" ? packPlay(0, highest - round, highest - round) : -1;
  const left = new Set(
    range(highest + 1).flatMap((high) => range(high + 1).map((low) => packPlay(0, high, low))),
  );
  left.delete(engine);
  for (const tile of tiles) {
    checkInSet(tile, highest);
    const code = tileCode(tile);
    if (code === engine) {
      throw new InputError(`the ${tileText(code)} is the engine, which is set aside, not dealt`);
    }
    if (!left.delete(code)) throw notOnce(code, "repeated");
  }
  if (left.size) throw notOnce(Math.max(...left), "missing");
  return tiles.map(tileCode);
}

/** @param {number} code @param {string} fault */
function notOnce(code, fault) {
  return new InputError(`the ${tileText(code)} is ${fault}; each tile must appear exactly once`);
}

/** @param {Rules} rules @param {number[]} deck */
export function writeDeal(rules, deck) {
  const size = setSize(rules.highest_double) - Number(rules.engine === "set_aside");
  const tiles = deck.slice(0, size).map(tileText);
  const hands = range(rules.num_players).map(() => tiles.splice(0, rules.hand_size));
  return { hands, boneyard: tiles };
}
