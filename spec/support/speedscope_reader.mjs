// Opens a file in speedscope under headless Chromium and prints, as JSON, the rows of its table of methods.
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

const executablePath = execSync("command -v chromium || command -v chromium-browser", { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
try {
  const page = await browser.newPage();
  await page.route(/^https?:/, (route) => route.abort());
  await page.goto(import.meta.resolve("speedscope/dist/release/index.html"));
  await page.setInputFiles("input[type=file]", process.argv[2]);
  await page.getByText("Sandwich").click();
  const rows = page.locator("tr:has(td):visible");
  await rows.first().waitFor();
  const cells = await rows.evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
  process.stdout.write(JSON.stringify(cells));
} finally {
  await browser.close();
}
