/** The browser's storage, which may be refused or full. */

/** What the browser would not take lasts as long as the tab. @type {Map<string, string>} */
const refused = new Map();

/** @param {string} key @returns {any} null if there is nothing to read */
export function recall(key) {
  try {
    return JSON.parse(refused.get(key) ?? localStorage.getItem(`mexitrain ${key}`) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} key @param {unknown} value @returns whether the browser took it */
export function store(key, value) {
  const text = JSON.stringify(value);
  try {
    localStorage.setItem(`mexitrain ${key}`, text);
    refused.delete(key);
    return true;
  } catch {
    refused.set(key, text);
    return false;
  }
}
