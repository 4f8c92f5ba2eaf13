// Calls an exported module for the tests: each line of input is [name, ...arguments].

import { createInterface } from "node:readline";

const module = await import(process.argv[2]);
let [engine, opponent] = await Promise.all([module.loadEngine(), module.loadOpponent()]);

const refusal = (error) => ({ error: error.message, expected: error instanceof module.InputError });

function attempt(work) {
  try {
    return work();
  } catch (error) {
    return refusal(error);
  }
}

const calls = {
  act: (seen) => opponent.act(seen),
  acts: (seen, times) => Array.from({ length: times }, () => opponent.act(seen)),
  rank: (seen, options) => opponent.rank(seen, options),
  whyNoCosts: (seen) => opponent.whyNoCosts(seen),
  /** Change the opponent that answers. */
  load: (options) => module.loadOpponent(options).then((loaded) => (opponent = loaded), refusal),
  rules: (options) => module.readRules(options),
  weights: (bytes) => engine.opponent(new Uint8Array(bytes)),
  /** What a seat sees and is refused before each move, and then the record. */
  follow(options, steps, players) {
    const game = engine.newGame({ ...options, seed: BigInt(options.seed) });
    const seen = steps.map(([seat, illegal, move]) => {
      const step = [game.view(seat), game.bestTrain(seat), attempt(() => game.play(illegal)).error];
      game.play(move);
      if (game.roundOver && !game.over) game.nextRound();
      return step;
    });
    return { seen, record: game.record(players) };
  },
  records: (text) => [...engine.readRecords(text)].map((r) => r.game.record(r.players, r.notes)),
  at(text, round, moves) {
    const game = engine.readRecords(text).next().value.game.at(round, moves);
    return { hands: game.hands, roundOver: game.roundOver, scores: game.roundScores };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...given] = JSON.parse(line);
  console.log(JSON.stringify(await attempt(() => calls[name](...given))));
}
