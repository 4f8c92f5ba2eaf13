/** Making and finding elements. Text only ever enters the page as text, never as markup. */

/** @typedef {Record<string, string | number | boolean>} Attributes */
/** @typedef {Node | string | false} Child */

/**
 * @template {Element} E
 * @param {(tag: string) => E} create
 * @returns {(tag: string, attributes?: Attributes, ...children: Child[]) => E} it skips any false
 */
function builder(create) {
  return (tag, attributes = {}, ...children) => {
    const element = create(tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (value !== false) element.setAttribute(name, String(value));
    }
    element.append(...children.filter((child) => child !== false));
    return element;
  };
}

export const html = builder((tag) => document.createElement(tag));
export const svg = builder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

/**
 * @template {HTMLElement} [E=HTMLElement]
 * @param {string} id
 * @param {new () => E} [_type] for the type checker
 */
export function byId(id, _type) {
  return /** @type {E} */ (document.getElementById(id));
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export function all(selector, within = document) {
  return /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
}

/**
 * @param {EventTarget | null} target
 * @param {string} selector
 */
export function closest(target, selector) {
  return target instanceof Element ? /** @type {HTMLElement?} */ (target.closest(selector)) : null;
}

/**
 * Whether a control can be seen and used.
 * @param {Element?} control
 */
export function usable(control) {
  return control instanceof HTMLElement && !!control.offsetParent && !control.matches(":disabled");
}

/** The `data-key` of what has the focus. It finds that control again after a redraw. */
export const focusedKey = () => closest(document.activeElement, "[data-key]")?.dataset.key;

/** @param {string | null | undefined} key */
export function focusOn(key) {
  if (key) all(`[data-key="${key}"]`)[0]?.focus({ preventScroll: true });
}

/**
 * The item that an arrow key leads to, round and round.
 * @param {HTMLElement[]} items
 * @param {KeyboardEvent} event
 */
export function neighbour(items, event) {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  const from = items.indexOf(/** @type {HTMLElement} */ (event.target));
  return step && from >= 0 ? items.at((from + step) % items.length) : undefined;
}

/** @param {string} id */
export function openDialog(id) {
  byId(id, HTMLDialogElement).showModal();
}

/** Whether the table shows the person's own match, as it stands. */
export const inPlay = () => document.body.dataset.mode === "playing";

/** @param {string} id */
export const isOpen = (id) => byId(id, HTMLDialogElement).open;

export const inDialog = () => !!document.querySelector("dialog[open]");

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** @param {string} text */
export function notify(text) {
  byId("notice-text").textContent = text;
  openDialog("notice");
}
