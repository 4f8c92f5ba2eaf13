// The half of exported.py that runs in Node.

import { readFileSync } from "node:fs";

const { positions, views } = JSON.parse(readFileSync(0, "utf8"));
const { loadOpponent } = await import(process.argv[2]);

async function load(level) {
  const start = performance.now();
  const opponent = await loadOpponent({ level });
  console.log(`loading ${level}: ${(performance.now() - start).toFixed(0)} ms`);
  return opponent;
}

function time(name, inputs, work) {
  const times = inputs.map((input) => {
    const start = performance.now();
    work(input);
    return performance.now() - start;
  });
  const mean = times.reduce((sum, each) => sum + each) / times.length;
  const [shown, most] = [mean, Math.max(...times)].map((ms) => Number(ms.toPrecision(3)));
  console.log(`  ${name}: a mean of ${shown} ms over ${times.length}, and at most ${most} ms`);
}

const every = (step) => views.filter((_, index) => index % step === 0);

const champion = await load("champion");
for (const pass of ["first", "second"]) {
  time(`a move from a position, ${pass} pass`, positions, (seen) => champion.act(seen));
  time(`a move from a view, ${pass} pass`, views, (seen) => champion.act(seen));
}
const master = await load("master");
time("a move", every(7), (seen) => master.act(seen));
time("costs", every(41), (seen) => champion.rank(seen, { pips: true }));
