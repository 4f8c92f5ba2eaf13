/** The browser's storage, which may be refused or full. */

const PREFIX = "mexitrain ";

/** What the browser would not take lasts as long as the tab. @type {Map<string, string>} */
const refused = new Map();

/**
 * @param {string} key
 * @returns {string?}
 */
export function recall(key) {
  try {
    return refused.get(key) ?? localStorage.getItem(PREFIX + key);
  } catch {
    return null;
  }
}

/**
 * @param {string} key
 * @param {string} text
 */
export function store(key, text) {
  try {
    localStorage.setItem(PREFIX + key, text);
    refused.delete(key);
  } catch {
    refused.set(key, text);
  }
}

/**
 * Remove an entry, and use the room for what was refused.
 * @param {string} key
 */
export function forget(key) {
  refused.delete(key);
  if (recall(key) !== null) localStorage.removeItem(PREFIX + key);
  for (const [other, text] of refused) store(other, text);
}

/**
 * Whether only this tab has the entry's latest text.
 * @param {string} key
 */
export const wasRefused = (key) => refused.has(key);

/**
 * Move a refused text to another key, and leave what the browser has.
 * @param {string} key
 * @param {string} newKey
 */
export function moveRefused(key, newKey) {
  store(newKey, refused.get(key) ?? "");
  refused.delete(key);
}

export function storedKeys() {
  try {
    const ours = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
    return [...new Set([...ours.map((name) => name.slice(PREFIX.length)), ...refused.keys()])];
  } catch {
    return [...refused.keys()];
  }
}

/** @param {(key: string) => void} changed called when another tab writes or removes an entry */
export function listenToOtherTabs(changed) {
  addEventListener("storage", ({ key }) => {
    if (key?.startsWith(PREFIX)) changed(key.slice(PREFIX.length));
  });
}
