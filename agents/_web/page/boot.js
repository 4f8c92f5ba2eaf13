/** The one script of the page, and of its workers. It runs the modules, which the page holds as text. */

/** @param {import("./data.js").PageData} data @param {string} entry */
async function boot(data, entry) {
  Object.assign(globalThis, { pageData: data });
  // A worker has no import map, and a page opened from a file cannot lend it these URLs.
  const urls = new Map();
  for (const [name, text] of Object.entries(data.modules)) {
    const linked = text.replace(/ from "([^"]+)"/g, (all, needed) =>
      urls.has(needed) ? ` from "${urls.get(needed)}"` : all,
    );
    urls.set(name, URL.createObjectURL(new Blob([linked], { type: "text/javascript" })));
  }
  return import(urls.get(entry));
}

if (globalThis.document) {
  const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
  boot(data, "page/main.js").catch((error) => {
    document.body.textContent =
      "The game cannot start. It needs a recent browser, with WebAssembly turned on. " +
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
