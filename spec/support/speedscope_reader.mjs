// Opens a file in speedscope under headless Chromium and prints, as JSON, the rows of its table of methods.
import { launch } from "./browser.mjs";

const browser = await launch("chromium", ["--enable-unsafe-swiftshader"]);
try {
  const page = await browser.newPage();
  await page.setRequestInterception(true);
  page.on("request", (request) => (/^https?:/.test(request.url()) ? request.abort() : request.continue()));
  await page.goto(import.meta.resolve("speedscope/dist/release/index.html"));
  await (await page.waitForSelector("input[type=file]")).uploadFile(process.argv[2]);
  await page.locator("::-p-text(Sandwich)").click();
  const cells = await page.waitForFunction(() => {
    const rows = [...document.querySelectorAll("tr:has(td)")].filter((row) => row.offsetHeight > 0);
    return rows.length > 0 && rows.map((row) => [...row.cells].map((cell) => cell.textContent));
  });
  process.stdout.write(JSON.stringify(await cells.jsonValue()));
} finally {
  await browser.close();
}
