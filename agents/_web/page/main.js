/** Starts the page, and sends each press to the match that is being played or watched. */

import { data } from "./data.js";
import {
  all,
  byId,
  closeDialogs,
  closest,
  html,
  inDialog,
  notify,
  openDialog,
  usable,
} from "./dom.js";
import { download, recordsIn } from "./files.js";
import { Match } from "./match.js";
import { Playing } from "./playing.js";
import { listenToPreferences } from "./preferences.js";
import { listenToRack } from "./rack.js";
import { optionLabel, valueLabel } from "./rule_words.js";
import { focusNextStep } from "./scene.js";
import { listenToSetup, showSetup } from "./setup.js";
import { listenToTable } from "./table.js";
import { Watching } from "./watching.js";

/** The person's match, which waits while a record is open. @type {Playing?} */
let playing = null;
/** @type {Playing | Watching | null} */
let shown = null;

const inProgress = () => !!playing && !playing.match.game.over;
const active = () => (shown === playing ? playing : null);
const redraw = () => shown?.draw();

/** @param {Playing | Watching | null} mode */
function show(mode) {
  shown?.stop();
  shown = mode;
  document.body.dataset.mode = mode instanceof Watching ? "watching" : mode ? "playing" : "";
  if (!mode) return setUp();
  mode.start();
  focusNextStep();
}

/** @param {Match} match */
function play(match) {
  closeDialogs();
  playing = new Playing(match);
  show(playing);
}

/** Offer a match like the last, or else the one that the page was written for. */
function setUp() {
  closeDialogs();
  if (!playing) return showSetup(data, false);
  const { game, players, seat } = playing.match;
  const against = players.filter((_, other) => other !== seat);
  showSetup({ rules: game.rules, against, name: players[seat] }, inProgress());
}

/** Show the first record at once; the others join it as they are read. @param {File} [file] */
async function watch(file) {
  let watching = null;
  for await (const record of file ? recordsIn(file) : []) {
    if (!watching) {
      closeDialogs();
      watching = new Watching(record);
      show(watching);
    } else if (shown === watching) watching.add(record);
    else return;
  }
}

/** By the `data-action` of their buttons. @type {Record<string, (button: HTMLElement) => void>} */
const actions = {
  setup: setUp,
  menu: () => openDialog("menu"),
  close: (button) => button.closest("dialog")?.close(),
  unsaved: () =>
    notify(
      "This browser will not store the match, so a reload would end it. " +
        "To keep it, download it from the menu.",
    ),
  open: () => byId("file").click(),
  leave: () => show(playing),
  download: (button) => {
    const watched = shown instanceof Watching && !button.closest("#setup") && shown.record;
    const record = watched || playing?.match;
    if (record) download(record);
  },
  adopt: () => {
    if (inProgress() && !confirm("This ends the match in progress. Play on?")) return;
    if (shown instanceof Watching) play(new Match(shown.record));
  },
  moves: () => {
    if (!shown) return;
    const { game, words } = shown.match;
    const turns = words.turns(game.histories.at(-1) ?? []).reverse();
    byId("log").replaceChildren(...turns.map((turn) => html("li", {}, turn)));
    openDialog("moves");
  },
  help: () => {
    const terms = Object.entries(shown?.match.game.rules ?? {}).flatMap(([name, value]) => [
      html("dt", {}, optionLabel(name)),
      html("dd", {}, valueLabel(name, value)),
    ]);
    byId("rules").replaceChildren(...terms);
    openDialog("help");
  },
};

addEventListener("click", ({ target }) => {
  const button = /** @type {HTMLButtonElement?} */ (closest(target, "[data-action]"));
  const name = button?.dataset.action;
  if (!name) return;
  if (name in actions) actions[name](button);
  else shown?.actions[name]?.(button.value);
});

addEventListener("keydown", (event) => {
  const taken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
  if (taken || inDialog() || closest(event.target, "input, select")) return;
  if (event.key === "Escape") return active()?.actions.cancel("");
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const button = all("[aria-keyshortcuts]").find((each) => each.ariaKeyShortcuts === key);
  if (!button || !usable(button)) return;
  event.preventDefault();
  button.click();
});

addEventListener("resize", redraw);

// Another tab has moved. Follow it, or the next move here would overwrite its progress.
addEventListener("storage", ({ key }) => {
  const match = key?.endsWith(data.id) && Match.restore();
  if (!match || !playing) return;
  playing.stop();
  playing.match = match;
  redraw();
});

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  watch(event.dataTransfer?.files[0]);
});
const fileInput = byId("file", HTMLInputElement);
fileInput.addEventListener("change", () => {
  watch(fileInput.files?.[0]);
  fileInput.value = ""; // so that the same file can be chosen again
});

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("close", () => {
    if (inDialog()) return;
    if (shown) focusNextStep();
    else setUp();
  });
}

listenToSetup((choices) => {
  const seed = data.seed && !playing ? BigInt(data.seed) : undefined;
  play(Match.begin(choices, seed));
});
listenToPreferences(() => active()?.start());
listenToTable((target) => active()?.aim(target), redraw);
listenToRack({
  pick: (tile) => active()?.pick(tile),
  lift: (tile) => active()?.lift(tile),
  drop: (target) => active()?.aim(target),
  arrange: (rack, moved) => active()?.arrange(rack, moved),
  redraw,
});

try {
  const match = Match.restore();
  if (match) play(match);
  else show(null);
} catch (error) {
  playing = null;
  show(null);
  notify(`The saved match cannot be read: ${/** @type {Error} */ (error).message}.`);
}
