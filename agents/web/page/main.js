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
  settling,
  usable,
} from "./dom.js";
import { download, recordsIn } from "./files.js";
import { Match, PREVIOUS } from "./match.js";
import { Playing } from "./playing.js";
import { listenToPreferences } from "./preferences.js";
import { listenToRack } from "./rack.js";
import { Reviewing } from "./reviewing.js";
import { optionLabel, valueLabel } from "./rule_words.js";
import { focusNextStep } from "./scene.js";
import { fillSetup, listenToSetup, showSetup } from "./setup.js";
import { recall } from "./storage.js";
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
  if (!mode) return showSetup();
  mode.start();
  focusNextStep();
}

/** Put this match in the place of the last, which is kept. @param {Match} match */
function play(match) {
  closeDialogs();
  if (playing?.match.begun) playing.match.save(PREVIOUS);
  playing = new Playing(match);
  show(playing);
  const { game, players, seat } = match;
  const against = players.filter((_, other) => other !== seat);
  fillSetup({ rules: game.rules, against, name: players[seat] });
}

/** Play this match, but ask before it ends another. @param {Match} match */
function offer(match) {
  if (!playing || playing.match.game.over) return play(match);
  byId("replace-it").onclick = () => play(match);
  openDialog("replace");
}

/** Go on with a saved match, if there is one. @param {string} [key] */
function restore(key) {
  try {
    const match = Match.restore(key);
    if (match) return play(match);
  } catch (error) {
    notify(`The saved match cannot be read: ${/** @type {Error} */ (error).message}.`);
  }
}

/** Show the first record at once; the others join it as they are read. @param {File} [file] */
async function watch(file) {
  let opened = null;
  for await (const record of file ? recordsIn(file) : []) {
    if (!opened) {
      closeDialogs();
      opened = new Watching(record);
      show(opened);
    } else if (watching === opened) opened.add(record);
    else return;
  }
}

/** By the `data-action` of their buttons. @type {Record<string, (button: HTMLElement) => void>} */
const actions = {
  setup: showSetup,
  menu: () => {
    byId("previous").hidden = !recall(PREVIOUS);
    openDialog("menu");
  },
  previous: () => restore(PREVIOUS),
  close: (button) => button.closest("dialog")?.close(),
  unsaved: () =>
    notify(
      "This browser will not store the match, so a reload would end it. " +
        "To keep it, download it from the menu.",
    ),
  open: () => byId("file").click(),
  review: () => {
    closeDialogs();
    if (shown && "round" in shown) show(new Reviewing(shown.round));
  },
  resume: () => show(watching ?? playing),
  leave: () => show(playing),
  download: (button) => {
    const watched = !button.closest("#replace") && watching?.record;
    const record = watched || playing?.match;
    if (record) download(record);
  },
  adopt: () => watching && offer(new Match(watching.record)),
  moves: () => openDialog("moves"),
  help: () => {
    const terms = Object.entries(shown?.match.game.rules ?? {}).flatMap(([name, value]) => [
      html("dt", {}, optionLabel(name)),
      html("dd", {}, valueLabel(name, value)),
    ]);
    byId("rules").replaceChildren(...terms);
    openDialog("help");
  },
};

// A key, like a finger, cannot press a control that has only just appeared.
addEventListener(
  "click",
  (event) => {
    if (!event.isTrusted || !settling(event.target)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

addEventListener("click", ({ target }) => {
  const button = /** @type {HTMLButtonElement?} */ (closest(target, "[data-action]"));
  const name = button?.dataset.action;
  if (!name) return;
  if (name in actions) actions[name](button);
  else shown?.actions[name]?.(button.value);
});

addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  const taken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
  if (taken || inDialog()) return;
  if (event.key === "Escape" && active()) return active()?.actions.cancel("");
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const button = all("[aria-keyshortcuts]").find(
    (each) => each.ariaKeyShortcuts === key && usable(each),
  );
  if (!button) return;
  event.preventDefault();
  button.click();
});

addEventListener("resize", redraw);
addEventListener("costs", redraw);
addEventListener("unhandledrejection", ({ reason }) => notify(`Cannot go on: ${reason.message}.`));

// Another tab has moved. Follow it, or the next move here would overwrite its progress.
addEventListener("storage", ({ key }) => {
  const match = key?.endsWith(data.id) && Match.restore();
  if (!match) return;
  playing?.stop();
  const earlier = playing;
  playing = new Playing(match);
  if (!shown) return show(playing);
  if (shown === earlier) shown = playing; // not started: the other tab moves the opponents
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
    else showSetup();
  });
}

listenToSetup((choices) => {
  const seed = data.seed && !playing ? BigInt(data.seed) : undefined;
  offer(Match.begin(choices, seed));
});
listenToPreferences(() => active()?.start());
listenToTable((target) => active()?.aim(target), redraw);
listenToRack(active, redraw);

fillSetup(data);
show(null);
restore();
