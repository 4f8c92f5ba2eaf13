/** Match records, replayed and checked on the way in. */

import { checkPlayers, Game, RECORD_FORMAT } from "./game.js";
import {
  blame,
  checkVersion,
  InputError,
  isTable,
  listOf,
  parseJson,
  quote,
  readAs,
  tidyFields,
  tidyName,
} from "./input.js";
import { readRules } from "./rules.js";
import { MAX_RECORD_CHARS, RECORD_FIELDS, ROUND_FIELDS } from "./tables.js";
import { same } from "./view.js";

/** @import { Core } from "./core.js" */
/** @import { Fields } from "./input.js" */

/** @param {Core} core @param {string} text */
export function* readRecords(core, text) {
  // Between records: the marks of a JSON array, and what joining files end to end leaves.
  const gap = /[\s,[\]\cZ]*/y;
  for (let end = 0; ; ) {
    gap.lastIndex = end;
    const start = end + (gap.exec(text)?.[0].length ?? 0);
    if (start === text.length) return;
    yield blame(
      () => `line ${text.slice(0, start).split(/\r\n?|\n/).length}`,
      () => {
        end = endOfObject(text, start);
        return readRecord(core, parseJson(text.slice(start, end)));
      },
    );
  }
}

/** @param {string} text @param {number} start */
function endOfObject(text, start) {
  if (text[start] !== "{") {
    const found = text.slice(start, start + 100).split("\n")[0];
    throw new InputError(`expected a JSON object, not ${quote(found.trim())}`);
  }
  let depth = 0;
  let quoted = false;
  for (let at = start; at < text.length; at++) {
    if (at - start > MAX_RECORD_CHARS) {
      throw new InputError(
        `longer than the limit of ${MAX_RECORD_CHARS.toLocaleString("en")} characters`,
      );
    }
    if (text[at] === '"') quoted = !quoted;
    else if (quoted) at += Number(text[at] === "\\");
    else if (text[at] === "{") depth++;
    else if (text[at] === "}" && --depth === 0) return at + 1;
  }
  throw new InputError("the file is cut short here");
}

/** @param {Core} core @param {Fields} source */
function readRecord(core, source) {
  const heading = Object.fromEntries(
    Object.entries(source).map(([name, value]) => [tidyName(name), value]),
  );
  if (typeof heading.format !== "string" || tidyName(heading.format) !== tidyName(RECORD_FORMAT)) {
    throw new InputError(`not a match record: it lacks "format": "${RECORD_FORMAT}"`);
  }
  checkVersion("record", readAs("int", heading.version));
  const fields = readFields(source, RECORD_FIELDS, ["rules", "players", "rounds"]);
  const game = replay(core, fields);
  checkResult("totals", fields, game.totals);
  checkResult("winners", fields, game.winners);
  const players = checkPlayers(fields.players, game.rules.num_players);
  return { game, players, notes: fields.notes ?? {} };
}

/** @param {unknown} source @param {Record<string, string>} types @param {string[]} needed */
function readFields(source, types, needed) {
  const fields = tidyFields(source, types, "field");
  for (const name of needed) {
    if (!(name in fields)) throw new InputError(`${name} is missing`);
  }
  for (const [name, value] of Object.entries(fields)) {
    if (types[name] === "list") listOf(name, value);
    if (types[name] === "dict" && !isTable(value)) {
      throw new InputError(`${name} must be an object, not ${quote(value)}`);
    }
  }
  return fields;
}

/** @param {Core} core @param {Fields} fields */
function replay(core, { rules, rounds, only_round: onlyRound, starter }) {
  const first = onlyRound ?? 0;
  const count = onlyRound === undefined ? readRules(rules).rounds : 1;
  if (rounds.length !== count) {
    throw new InputError(`rounds must have ${count} entries, not ${rounds.length}`);
  }
  /** @type {any[]} */
  const deals = listOf("rounds", rounds).map((entry, index) =>
    blame(`round ${first + index}`, () => readFields(entry, ROUND_FIELDS, ["hands", "boneyard"])),
  );
  const game = new Game(core, { rules, deals, onlyRound, starter });
  for (const [index, entry] of deals.entries()) {
    const round = first + index;
    for (const [number, move] of (entry.moves ?? []).entries()) {
      blame(`round ${round}, move ${number + 1}`, () => {
        while (game.round < round) game.nextRound();
        if (game.roundOver) throw new InputError(`${quote(move)} comes after the end of the round`);
        game.play(move);
      });
    }
    blame(`round ${round}`, () => checkResult("scores", entry, game.roundScores[index] ?? []));
  }
  return game;
}

/** @param {string} name @param {Fields} fields @param {number[]} actual */
function checkResult(name, fields, actual) {
  const stated = listOf(name, fields[name] ?? actual).map((value) => readAs("int", value));
  if (!same(stated, actual)) {
    const truth = actual.length ? `[${actual.join(", ")}]` : "none: play has not ended";
    throw new InputError(`${name} are ${quote(stated)}, but the moves give ${truth}`);
  }
}
