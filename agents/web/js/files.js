/** Loads the engine and the weights: from what the caller gives, or else from beside this file. */

import { InputError, isTable, quote } from "./input.js";

/** @typedef {import("./index.js").OpponentOptions["files"]} Files */

/**
 * Each is written out, since that is how Vite and webpack find the files to copy.
 * @type {Record<string, () => URL>}
 */
const BESIDE = {
  "engine.wasm": () => new URL("./engine.wasm", import.meta.url),
  "weights.bin": () => new URL("./weights.bin", import.meta.url),
  "beginner.bin": () => new URL("./beginner.bin", import.meta.url),
  "easy.bin": () => new URL("./easy.bin", import.meta.url),
  "medium.bin": () => new URL("./medium.bin", import.meta.url),
  "champion.bin": () => new URL("./champion.bin", import.meta.url),
  "master.bin": () => new URL("./master.bin", import.meta.url),
};

/**
 * What `open` makes of a file.
 * @param {string} name @param {Files} files @param {Function} open @param {() => URL} [beside]
 */
export async function load(name, files, open, beside) {
  try {
    const source = find(name, files, beside);
    return await open(source instanceof URL ? await read(source) : source);
  } catch (error) {
    throw failure(name, error);
  }
}

/** As `load`, for a call that cannot wait. @param {string} name @param {Files} files @param {Function} open */
export function loadNow(name, files, open) {
  try {
    const source = find(name, files);
    return open(source instanceof URL ? readNow(source) : source);
  } catch (error) {
    throw failure(name, error);
  }
}

/** @param {string} name @param {Files} files */
function find(name, files = {}, beside = BESIDE[name]) {
  if (typeof files !== "function" && !isTable(files)) {
    throw new InputError(`files must be a function or a table of names, not ${quote(files)}`);
  }
  const source = (typeof files === "function" ? files(name) : files[name]) ?? beside();
  return typeof source === "string" ? new URL(source, globalThis.location?.href) : source;
}

/** @param {URL} url */
async function read(url) {
  if (url.protocol === "file:") {
    const disk = "node:fs/promises"; // by a variable, so that bundlers leave it alone
    return (await import(/* @vite-ignore */ /* webpackIgnore: true */ disk)).readFile(url);
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.arrayBuffer();
}

/** @param {URL} url */
function readNow(url) {
  if (url.protocol === "file:") return process.getBuiltinModule("node:fs").readFileSync(url);
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.overrideMimeType("text/plain; charset=x-user-defined"); // a character for each byte
  request.send();
  if (request.status !== 200) throw new Error(`${url} answered ${request.status}`);
  return Uint8Array.from(request.responseText, (character) => character.charCodeAt(0));
}

/** @param {string} name @param {any} cause */
function failure(name, cause) {
  const kind = cause instanceof InputError ? InputError : Error;
  const recipes = 'see "Loading" in the README.md of the exported folder';
  return new kind(`cannot load ${name} (${cause.message}); ${recipes}`, { cause });
}
