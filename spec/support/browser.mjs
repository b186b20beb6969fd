import { execSync } from "node:child_process";
import puppeteer from "puppeteer-core";

const BROWSERS = {
  chromium: { browser: "chrome", programs: ["chromium", "chromium-browser"] },
  firefox: { browser: "firefox", programs: ["firefox-esr", "firefox"] },
};

// Starts the system's browser, headless.
export function launch(name, args = []) {
  const { browser, programs } = BROWSERS[name];
  const lookup = programs.map((program) => `command -v ${program}`).join(" || ");
  // Chromium does not start as root with its sandbox.
  const asRoot = name === "chromium" && process.getuid() === 0 ? ["--no-sandbox"] : [];
  return puppeteer.launch({
    browser,
    executablePath: execSync(lookup, { encoding: "utf8" }).trim(),
    args: [...args, ...asRoot],
    defaultViewport: { width: 1280, height: 720 },
    timeout: 120_000,
  });
}
