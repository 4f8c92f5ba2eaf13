/** Fits the trains to the screen. Lengths are in pixels; a unit is the side of half a tile. */

import { CROSSWISE_LANE, sum } from "./branches.js";

/** @import { Branch } from "./branches.js" */

const HUB = 132;
const MARGINS = 22; // around a train, and between its plate and its track
const CARD_UNIT = 18;
const RACK_GAP = 6;
const SMALLEST = 16;
const EASY_TO_PICK = 27;
const LARGEST = 42;

/**
 * @typedef {object} Layout
 * @property {number} rows
 * @property {number} hub the width of the station on the left, if there is room for one
 * @property {number} plate the width of a name plate; 0 if each train is only a small card
 * @property {number} unit
 * @property {number} room the length of a track, in units
 * @property {Set<Branch>} flat the chickenfoot trains that have room only for their ends
 */

/**
 * @param {Branch[]} trains
 * @param {number} width
 * @param {number} height
 * @returns {Layout}
 */
export function layOut(trains, width, height) {
  const crowded = height / trains.length < (width < 600 ? 42 : 52);
  const columns = crowded && trains.length > 3 ? 2 : 1;
  const rows = Math.ceil(trains.length / columns);
  const hub = columns === 1 && width >= 900 ? HUB : 0;
  const across = (width - hub) / columns;
  const forked = trains.filter((train) => train.toes.length);
  if (across < 290) {
    return { rows, hub, plate: 0, unit: CARD_UNIT, room: 0, flat: new Set(forked) };
  }
  const plate = across > 560 ? 168 : 92;
  const track = across - plate - MARGINS;
  const free = height - 2 * rows;

  const roomy = Math.min(free / rows / CROSSWISE_LANE, track / 10.5, LARGEST);
  const usual = Math.max(Math.floor(roomy), SMALLEST);
  const least = Math.min(usual, 24);

  /** @type {Set<Branch>} */
  const flat = new Set();
  /** @param {Branch} train */
  const lanes = (train) => Math.max(flat.has(train) ? 0 : train.height(), CROSSWISE_LANE);
  const largestUnit = () => {
    const byRow = Array.from({ length: rows }, (_, row) =>
      Math.max(...trains.filter((_, index) => index % rows === row).map(lanes)),
    );
    const lengths = trains.map((train) => (flat.has(train) ? 1 : train.length(1)));
    return Math.floor(Math.min(usual, free / sum(byRow), track / Math.max(...lengths)));
  };
  // Shrink the tiles a little for a chickenfoot's sake; then give up the tallest, one by one.
  for (const train of forked.sort((a, b) => b.height() - a.height())) {
    if (largestUnit() < least) flat.add(train);
  }
  const unit = Math.max(largestUnit(), least);
  return { rows, hub, plate, unit, room: track / unit, flat };
}

/**
 * The unit and the height of the rack.
 * @param {number} held
 * @param {number} dealt
 * @param {number} width
 */
export function fitRack(held, dealt, width) {
  const narrow = width < 500;
  // Where there is room, the rack keeps its size as the hand dwindles, so the table keeps still.
  const count = Math.max(held, narrow ? 8 : dealt);
  const allowed = Math.max(innerHeight * (narrow ? 0.22 : 0.15), 70);
  const inOneRow = Math.floor(width / count) - RACK_GAP;
  /** @param {number} unit */
  const heightAt = (unit) => {
    const rows = Math.ceil(count / Math.floor(width / (unit + RACK_GAP)));
    return rows * 2 * (unit + RACK_GAP);
  };
  /**
   * A taller rack is better than tiny tiles.
   * @param {number} unit
   */
  const fits = (unit) =>
    heightAt(unit) <= allowed || (unit <= EASY_TO_PICK && heightAt(unit) <= innerHeight * 0.33);

  let unit = inOneRow < EASY_TO_PICK ? LARGEST : Math.min(inOneRow, LARGEST);
  while (unit > SMALLEST && !fits(unit)) unit--;
  return { unit, height: heightAt(unit) };
}
