// Drives a headless browser for ViewerBrowser: one JSON command a line in, one JSON answer a line out.

import { createInterface } from "node:readline";
import { launch } from "../browser.mjs";
import * as probes from "./probes.mjs";

const PROBES = new Map(Object.entries(probes));
const browser = await launch(process.argv[2]);
const page = await browser.newPage();
let problems = [];
let requests = [];
page.on("pageerror", (error) => problems.push(`${error.message}\n${error.stack}`));
page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
page.on("request", (request) => request.url().startsWith("data:") || requests.push(request.url()));
await page.evaluateOnNewDocument(probes.recordPaintedText);

const nextPaint = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
const thenPaint =
  (action) =>
  async (...args) => {
    await action(...args);
    await nextPaint();
  };

// Firefox's driver cannot do this. Chromium may paint before it tells the page, so this waits for the event itself.
async function preferTheme(value) {
  const pending = await page.evaluateHandle((query) => {
    const list = matchMedia(query);
    return { told: list.matches || new Promise((done) => list.addEventListener("change", () => done(true))) };
  }, `(prefers-color-scheme: ${value})`);
  await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
  await pending.evaluate(({ told }) => told);
}

const commands = {
  visit: thenPaint((url) => page.goto(url)),
  reload: thenPaint(() => page.reload()),
  resize: thenPaint((width, height) => page.setViewport({ width, height }).then(nextPaint)),
  preferTheme: thenPaint(preferTheme),
  drain() {
    const seen = { problems, requests };
    [problems, requests] = [[], []];
    return seen;
  },
  nextPaint,
  mouse: (method, ...args) => page.mouse[method](...args),
  keyboard: (method, ...args) => page.keyboard[method](...args),
  probe: (name, ...args) => page.evaluate(PROBES.get(name), ...args),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ value: await commands[name](...args) }));
  } catch (error) {
    console.log(JSON.stringify({ error: `${line}: ${error.message}` }));
  }
}
await browser.close();
