/** The settings in the menu. The form holds them, and the browser remembers them. */

import { byId } from "./dom.js";
import { recall, store } from "./storage.js";

const form = byId("preferences", HTMLFormElement);

/** Milliseconds between the moves of others. */
export const pace = () => Number(form.pace.value);

export const makesForcedMoves = () => form.forced.value === "make";

/** @param {() => void} changed */
export function listenToPreferences(changed) {
  const showFaces = () => document.body.classList.toggle("numerals", form.faces.value !== "pips");
  const saved = recall("preferences");
  for (const select of form.querySelectorAll("select")) {
    for (const option of select.options) option.selected ||= option.value === saved?.[select.name];
  }
  showFaces();
  form.addEventListener("change", () => {
    store("preferences", Object.fromEntries(new FormData(form)));
    showFaces();
    changed();
  });
}
