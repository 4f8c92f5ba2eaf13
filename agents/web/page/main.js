/** Starts the page, and sends each press to the match that is being played or watched. */

import { data, engine } from "./data.js";
import { byId, closeDialogs, html, inDialog, isOpen, notify, openDialog } from "./dom.js";
import { download, recordsIn } from "./files.js";
import { listenToHint } from "./hint.js";
import { Match } from "./match.js";
import { drawMatchList, focusMatchList, showMatchList, summaryOf } from "./match_list.js";
import { Playing } from "./playing.js";
import { listenToPreferences } from "./preferences.js";
import { listenToPresses } from "./presses.js";
import { listenToRack } from "./rack.js";
import { Reviewing } from "./reviewing.js";
import { optionLabel, valueLabel } from "./rule_words.js";
import { anyUnsaved, isMatchKey, newKey, readSave, savedKeys } from "./saves.js";
import { focusNextStep } from "./scene.js";
import { fillSetup, listenToSetup, showSetup } from "./setup.js";
import { forget, listenToOtherTabs, moveRefused, recall, wasRefused } from "./storage.js";
import { listenToTable } from "./table.js";
import { Watching } from "./watching.js";

/** The person's match, which waits while a record is open. @type {Playing?} */
let playing = null;
/** The record that is open, which waits during a review. @type {Watching?} */
let watching = null;
/** @type {Playing | Watching | Reviewing | null} */
let shown = null;

const active = () => (shown === playing ? playing : null);
const redraw = () => shown?.draw();

/** @param {Playing | Watching | Reviewing | null} mode */
function show(mode) {
  shown?.stop();
  shown = mode;
  if (!(mode instanceof Reviewing)) watching = mode instanceof Watching ? mode : null;
  document.body.dataset.mode = mode?.mode ?? "";
  document.body.classList.toggle("has-record", watching !== null);
  mode?.start();
  carryOn();
}

/** Unless a dialog is in the way, lead the person to the next thing to do. */
function carryOn() {
  if (inDialog()) return;
  if (shown) focusNextStep();
  else showSetup();
}

/**
 * Put a match on the table. The one that was there stays in the list.
 * @param {Match} match
 */
function play(match) {
  closeDialogs();
  history.replaceState(match.key, ""); // so that each tab reloads its own match
  playing = new Playing(match);
  show(playing);
  const { game, players, seat } = match;
  const against = players.filter((_, other) => other !== seat);
  fillSetup({ rules: game.rules, against, name: players[seat] });
}

/** @param {Match} match one that is not in the list yet */
function playNew(match) {
  match.save();
  play(match);
}

/**
 * Do something with a saved match, or say why it cannot be read.
 * @param {() => void} use
 */
function withSaved(use) {
  try {
    use();
  } catch (error) {
    notify(`The saved match cannot be read: ${/** @type {Error} */ (error).message}.`);
  }
}

/** @param {string} key */
function continueSaved(key) {
  withSaved(() => play(Match.restore(key)));
}

/**
 * Review the person's last round. The whole record waits behind the review.
 * @param {string} key
 */
function reviewSaved(key) {
  withSaved(() => {
    const [record] = engine.readRecords(readSave(key)?.record ?? "");
    const opened = new Watching(record, key);
    opened.turnToEnd();
    show(opened);
    review();
  });
}

/** @param {string} key */
function askToDelete(key) {
  const { title, details } = summaryOf(key);
  byId("delete-what").textContent = [title, ...details].join(" · ");
  byId("delete-it", HTMLButtonElement).value = key;
  openDialog("delete");
}

/** @param {string} key */
function deleteSaved(key) {
  forget(key);
  const wasShown = active()?.match.key === key || watching?.key === key;
  if (playing?.match.key === key) playing = null;
  if (wasShown || (!playing && !watching)) show(playing);
  redraw();
  byId("delete", HTMLDialogElement).close();
  drawMatchList();
  focusMatchList();
}

function review() {
  closeDialogs();
  const source = watching ?? playing;
  if (source) show(new Reviewing(source.round));
}

/**
 * Show the first record at once; the others join it as they are read.
 * @param {File} [file]
 */
async function watch(file) {
  if (!file) return;
  let opened = null;
  for await (const record of recordsIn(file)) {
    if (!opened) {
      closeDialogs();
      opened = new Watching(record);
      show(opened);
    } else if (watching === opened) opened.add(record);
    else return;
  }
}

function showHelp() {
  const terms = Object.entries(shown?.match.game.rules ?? {}).flatMap(([name, value]) => [
    html("dt", {}, optionLabel(name)),
    html("dd", {}, valueLabel(name, value)),
  ]);
  byId("rules").replaceChildren(...terms);
  openDialog("help");
}

/**
 * Another tab has written this entry.
 * @param {string} key
 */
function followOtherTab(key) {
  if (!isMatchKey(key)) return;
  const match = playing?.match;
  if (wasRefused(key)) {
    // This tab has moves that the other never saw. From here on they are two matches.
    const ownKey = newKey();
    moveRefused(key, ownKey);
    if (match?.key === key) {
      match.key = ownKey;
      history.replaceState(ownKey, "");
    }
  } else if (match?.key === key && match.outdated) {
    playing?.catchUp();
    if (active()) playing?.start();
  }
  if (isOpen("matches")) drawMatchList();
}

/**
 * By the `data-action` of their buttons.
 * @type {Record<string, (button: HTMLButtonElement) => void>}
 */
const actions = {
  setup: showSetup,
  menu: () => openDialog("menu"),
  moves: () => openDialog("moves"),
  help: showHelp,
  close: (button) => button.closest("dialog")?.close(),
  open: () => byId("file").click(),
  review,
  resume: () => show(watching ?? playing),
  leave: () => show(playing),
  download: () => {
    const record = watching?.record ?? playing?.match;
    if (record) download(record.game.record(record.players, record.notes));
  },
  adopt: () => {
    if (watching?.key) continueSaved(watching.key);
    else if (watching) playNew(new Match(watching.record));
  },
  matches: () => {
    byId("menu", HTMLDialogElement).close();
    showMatchList();
  },
  continueSaved: ({ value: key }) => continueSaved(key),
  reviewSaved: ({ value: key }) => reviewSaved(key),
  downloadSaved: ({ value: key }) => download(readSave(key)?.record ?? recall(key) ?? ""),
  deleteSaved: ({ value: key }) => askToDelete(key),
  reallyDelete: ({ value: key }) => deleteSaved(key),
};

listenToPresses((name, button) => {
  if (name in actions) actions[name](button);
  else shown?.actions[name]?.(button.value);
});
addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && !inDialog()) active()?.cancel();
});
addEventListener("resize", redraw);
addEventListener("costs", redraw);
addEventListener("unhandledrejection", ({ reason }) => notify(`Cannot go on: ${reason.message}.`));
addEventListener("beforeunload", (event) => {
  if (anyUnsaved()) event.preventDefault(); // the browser then asks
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

// On the document, so that the record has turned to that round first.
document.addEventListener("change", ({ target }) => {
  if (target === byId("which-round") && shown instanceof Reviewing) review();
});
for (const dialog of document.querySelectorAll("dialog")) dialog.addEventListener("close", carryOn);

listenToSetup((choices) => {
  const seed = data.seed && !playing ? BigInt(data.seed) : undefined;
  playNew(Match.begin(choices, seed));
});
listenToPreferences(() => active()?.start());
listenToTable((target) => active()?.aim(target), redraw);
listenToRack(active, redraw);
listenToHint();
listenToOtherTabs(followOtherTab);

fillSetup(data);
show(null);
const keys = savedKeys();
const lastPlayed = keys.includes(history.state)
  ? history.state
  : keys.find((key) => key.startsWith(data.id));
if (lastPlayed) continueSaved(lastPlayed);
