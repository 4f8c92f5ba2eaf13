// A bot that plays its heaviest tile. Measure it with:
//   mexitrain evaluate "cmd:node examples/heaviest_bot.js" --against random --matches 20

// "12-5@M" has 17 pips; "draw" and "pass" rank below any tile.
function pips(move) {
  const tile = move.match(/^(\d+)-(\d+)@/);
  return tile ? Number(tile[1]) + Number(tile[2]) : -1;
}

const answers = {
  hello: () => ({ protocol: 1 }),
  reset: () => ({ ok: true }),
  act: ({ view }) => ({
    move: view.legal_moves.reduce((best, move) => (pips(move) > pips(best) ? move : best)),
  }),
};

import("node:readline").then((readline) => {
  readline.createInterface({ input: process.stdin }).on("line", (line) => {
    const request = JSON.parse(line);
    console.log(JSON.stringify(answers[request.type](request)));
  });
});
