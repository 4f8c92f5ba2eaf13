/** Records on their way out of the page, and in. */

import { InputError } from "../js/index.js";
import { engine } from "./data.js";
import { html, notify } from "./dom.js";
import { counted, printable } from "./words.js";

const MOST_MEGABYTES = 50;
/** By a file's first two bytes. Any other file is UTF-8. */
const ENCODING_BY_MARK = new Map([
  ["255,254", "utf-16le"],
  ["254,255", "utf-16be"],
]);
const CONTROL_CHARACTER = /[^\P{Cc}\s]/u; // but not white space

/** @param {string} record */
export function download(record) {
  const href = URL.createObjectURL(new Blob([record]));
  html("a", { href, download: "mexican-train.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * The file's records, as far as they are sound. A fault gets a message.
 * @param {File} file
 */
export async function* recordsIn(file) {
  let count = 0;
  try {
    if (file.size > MOST_MEGABYTES * 1e6) throw new InputError(`it is over ${MOST_MEGABYTES} MB`);
    const bytes = new Uint8Array(await file.arrayBuffer());
    const encoding = ENCODING_BY_MARK.get(bytes.subarray(0, 2).join());
    const text = new TextDecoder(encoding).decode(bytes);
    if (CONTROL_CHARACTER.test(text.slice(0, 100))) throw new InputError("it is not a text file");
    for (const record of engine.readRecords(text)) {
      count++;
      yield record;
      await new Promise((resume) => setTimeout(resume)); // a long file must not freeze the page
    }
    if (!count) throw new InputError("it holds no record");
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    const read = count ? `more than ${counted(count, "record")} of ` : "";
    notify(`Cannot read ${read}${printable(file.name)}: ${message}.`);
  }
}
