/** The browser's storage, which may be refused or full. */

/** @param {string} key @returns {any} null if there is nothing to read */
export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`mexitrain ${key}`) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} key @param {unknown} value @returns whether it was stored */
export function store(key, value) {
  try {
    localStorage.setItem(`mexitrain ${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
