/**
 * Puts questions to the opponents. They think in workers, so that the page never waits for them.
 */

import { data } from "./data.js";
import { byId } from "./dom.js";

/** @typedef {Required<import("../js/index.js").Ranked>} Cost */
/** @import { View } from "../js/index.js" */
/** @import { Question } from "./worker.js" */

/**
 * A new worker, as a function that asks it.
 * @returns {(question: Question) => Promise<Cost[]>}
 */
function startWorker() {
  const script = new Blob([byId("boot").textContent ?? ""], { type: "text/javascript" });
  const worker = new Worker(URL.createObjectURL(script));
  worker.postMessage(data);
  const broken = new Promise((_, reject) => {
    worker.onerror = () => reject(new Error("this browser will not start a worker"));
  });
  return (question) =>
    new Promise((resolve, reject) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data: reply }) =>
        typeof reply === "string" ? reject(new Error(reply)) : resolve(reply);
      worker.postMessage(question, [port2]);
      broken.catch(reject);
    });
}

// A worker each, so that a hint holds up no opponent.
const askOpponent = startWorker();
const askAdviser = startWorker();

/**
 * @param {string} agent
 * @param {View} view
 */
export async function moveOf(agent, view) {
  const [{ move }] = await askOpponent({ agent, view, seed: 0 });
  return move;
}

/** By the text of their questions. @type {Map<string, Cost[]>} */
const answers = new Map();
let busy = false;

/**
 * The legal moves, cheapest first, once they are known. A "costs" event says when to ask again,
 * so that no question waits in a queue after the person has moved on.
 * @param {View} view
 */
export function costsOf(view, seed = 0) {
  const question = { agent: data.adviser, view, seed, costs: true };
  const text = JSON.stringify(question);
  if (!answers.has(text) && !busy) {
    busy = true;
    askAdviser(question)
      .finally(() => {
        busy = false;
      })
      .then((costs) => {
        costs.sort((a, b) => a.pips - b.pips || a.pips_ci - b.pips_ci);
        answers.set(text, costs);
        dispatchEvent(new Event("costs"));
      });
  }
  return answers.get(text);
}
