// The half of exported.py that runs in Node.

import { readFileSync } from "node:fs";

const start = performance.now();
const opponent = await (await import(process.argv[2])).loadOpponent();
console.log(`load: ${(performance.now() - start).toFixed(0)} ms`);

for (const [kind, inputs] of Object.entries(JSON.parse(readFileSync(0, "utf8")))) {
  for (const pass of ["first", "second"]) {
    const begun = performance.now();
    for (const input of inputs) opponent.act(input);
    const mean = (performance.now() - begun) / inputs.length;
    console.log(
      `a move from a ${kind}: ${mean.toFixed(3)} ms, in a ${pass} pass over ${inputs.length}`,
    );
  }
}
