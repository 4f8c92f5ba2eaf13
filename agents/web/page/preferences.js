/** The settings in the menu. The form holds them, and the browser remembers them. */

import { byId } from "./dom.js";
import { recall, store } from "./storage.js";

const form = byId("preferences", HTMLFormElement);

/** Milliseconds between the moves of others. */
export const pace = () => Number(form.pace.value);

export const makesForcedMoves = () => form.forced.value === "make";

/** @returns {Record<string, string>?} */
function savedPreferences() {
  try {
    return JSON.parse(recall("preferences") ?? "null");
  } catch {
    return null;
  }
}

/** @param {() => void} changed */
export function listenToPreferences(changed) {
  const showFaces = () => document.body.classList.toggle("numerals", form.faces.value !== "pips");
  const saved = savedPreferences();
  for (const select of form.querySelectorAll("select")) {
    const chosen = [...select.options].find((option) => option.value === saved?.[select.name]);
    if (chosen) chosen.selected = true;
  }
  showFaces();
  form.addEventListener("change", () => {
    store("preferences", JSON.stringify(Object.fromEntries(new FormData(form))));
    showFaces();
    changed();
  });
}
