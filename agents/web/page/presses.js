/** Turns clicks and keys into the `data-action` of a button. */

import { all, closest, usable } from "./dom.js";

/** @param {(action: string, button: HTMLButtonElement) => void} act */
export function listenToPresses(act) {
  addEventListener("click", ignoreIfTooSoon, { capture: true });
  addEventListener("click", ({ target }) => {
    const button = closest(target, "[data-action]");
    if (button instanceof HTMLButtonElement) act(button.dataset.action ?? "", button);
  });
  addEventListener("keydown", pressShortcut);
}

/**
 * A key, like a finger, cannot press a control that has only just appeared.
 * @param {MouseEvent} event
 */
function ignoreIfTooSoon(event) {
  const skipping = closest(event.target, "#skip"); // which decides nothing
  if (!event.isTrusted || skipping || !settling(closest(event.target, "*"))) return;
  event.preventDefault();
  event.stopPropagation();
}

/**
 * Whether the animation of page.css runs on an element, or around it.
 * @param {Element?} element
 * @returns {boolean}
 */
function settling(element) {
  if (!element) return false;
  const animations = element.getAnimations().filter((each) => each instanceof CSSAnimation);
  const settles = animations.some(({ animationName }) => animationName === "settle");
  return settles || settling(element.parentElement);
}

/** @param {KeyboardEvent} event */
function pressShortcut(event) {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  // Only an arrow may be held down, to run through a record.
  if (event.repeat && !event.key.startsWith("Arrow")) return;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const uppermost = all("dialog[open]").at(-1) ?? document;
  const button = all(`[aria-keyshortcuts~="${CSS.escape(key)}"]`, uppermost).find(usable);
  if (!button) return;
  event.preventDefault();
  button.click();
}
