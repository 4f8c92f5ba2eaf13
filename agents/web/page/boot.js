/**
 * The one script of the page, and of its workers. It runs the modules, which the page holds as
 * text.
 */

const IMPORT = / from "((?:js|page)\/[^"]+)"/g;

/**
 * Import the modules in order, as far as `entry`.
 * @param {import("./data.js").PageData} data
 * @param {string} entry
 */
async function boot(data, entry) {
  /** @type {Record<string, any>} */
  const loaded = {};
  Object.assign(globalThis, { pageData: data, pageModules: loaded });
  // A worker has no import map, and in WebKit one from a file can import only data: URLs.
  // Those would nest, so an import names a stand-in that exports what the module did.
  /** @param {string} text */
  const urlOf = (text) => `data:text/javascript;charset=utf-8,${encodeURIComponent(text)}`;
  /** @param {string} name */
  const standIn = (name) =>
    urlOf(`export const {${Object.keys(loaded[name])}} = pageModules["${name}"]`);
  for (const [name, text] of Object.entries(data.modules)) {
    const linked = text.replace(IMPORT, (_, needed) => ` from "${standIn(needed)}"`);
    loaded[name] = await import(urlOf(linked));
    if (name === entry) return loaded[name];
  }
}

if (globalThis.document) {
  const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
  boot(data, "page/main.js").catch((error) => {
    document.body.textContent =
      "The game cannot start. It needs a browser from 2023 or later, with WebAssembly turned on. " +
      `This one says: ${error.message}`;
  });
} else {
  // The first message is the page's data. Each later one is a question, with a port for the reply.
  self.onmessage = (first) => {
    const worker = boot(first.data, "page/worker.js");
    self.onmessage = async ({ data, ports: [port] }) => {
      const reply = worker.then(({ answer }) => answer(data));
      port.postMessage(await reply.catch((error) => error.message));
    };
  };
}
