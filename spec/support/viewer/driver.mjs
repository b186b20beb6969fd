// Drives headless Chromium for ViewerBrowser: one JSON command a line in, one JSON answer a line out.

import { execSync } from "node:child_process";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const executablePath = execSync("command -v chromium || command -v chromium-browser", { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
let problems = [];
let requests = [];
page.on("pageerror", (error) => problems.push(error.stack));
page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
page.on("request", (request) => requests.push(request.url()));

// A canvas has no text to query, so note each label as it is painted. Setting the width wipes a canvas.
await page.addInitScript(() => {
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    const point = this.getTransform().transformPoint({ x, y });
    this.canvas.painted.push({ text, x: point.x, y: point.y });
    fillText.call(this, text, x, y);
  };
  const width = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, "width");
  Object.defineProperty(HTMLCanvasElement.prototype, "width", {
    ...width,
    set(value) {
      this.painted = [];
      width.set.call(this, value);
    },
  });
});

const nextPaint = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

const commands = {
  async visit(url, colorScheme) {
    await page.emulateMedia({ colorScheme });
    await page.goto(url);
    await nextPaint();
  },
  drain() {
    const seen = { problems, requests };
    [problems, requests] = [[], []];
    return seen;
  },
  nextPaint,
  page: (method, ...args) => page[method](...args),
  mouse: (method, ...args) => page.mouse[method](...args),
  keyboard: (method, ...args) => page.keyboard[method](...args),
  locator: (selector, method, ...args) => page.locator(selector)[method](...args),
  rows: (selector) =>
    page.$$eval(selector, (rows) =>
      rows.map((row) => [...row.children].map((cell) => [...cell.childNodes].map((node) => node.textContent))),
    ),
  // Each label with its place on the page and the colour of its box.
  painted: (selector) =>
    page.$eval(`${selector} canvas`, (canvas) => {
      const { left, top } = canvas.getBoundingClientRect();
      const colorAt = (x, y) => [...canvas.getContext("2d").getImageData(x - 2, y, 1, 1).data].slice(0, 3);
      return (canvas.painted ?? []).map(({ text, x, y }) => ({ text, x: left + x, y: top + y, color: colorAt(x, y) }));
    }),
  pixel: (selector, x, y) =>
    page.$eval(
      `${selector} canvas`,
      (canvas, point) => {
        const { left, top } = canvas.getBoundingClientRect();
        return [...canvas.getContext("2d").getImageData(point.x - left, point.y - top, 1, 1).data].slice(0, 3);
      },
      { x, y },
    ),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ value: await commands[name](...args) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
await browser.close();
