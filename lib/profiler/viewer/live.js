// Feeds the page of `profiler serve`. The other side is CLI::Site.

import { openDataset } from "./model/dataset.js";
import { pressEnded } from "./views/press.js";

const POLL_INTERVAL_MS = 1000;
// The server shares its machine with the profiled program, so poll less often when its answers are slow.
const REST_PER_ANSWER_TIME = 4;
// A program hands over its samples every second, and the server answers within moments.
const PATIENCE_MS = 5000;

export function followLiveData(redraw) {
  let ended = false;
  let lastText;
  let lastNewsAt = performance.now();

  const show = async (connection, text = lastText) => {
    // A browser drops a click whose element is replaced while the button is down.
    await pressEnded();
    if (ended) return;
    ended = connection === "ended";
    const news = text === lastText ? {} : { dataset: openDataset(JSON.parse(text)) };
    lastText = text;
    redraw({ connection, ...news });
  };

  const describe = (text) => {
    if (text !== lastText) lastNewsAt = performance.now();
    const quietMs = performance.now() - lastNewsAt;
    return quietMs < PATIENCE_MS ? "live" : `no new samples for ${Math.round(quietMs / 1000)} s`;
  };

  // Asks for the next data only after the last has been drawn, so a slow page or server builds no queue.
  const poll = async () => {
    let timeoutMs = PATIENCE_MS;
    let answerMs = 0;
    while (!ended) {
      await pause(Math.max(POLL_INTERVAL_MS, REST_PER_ANSWER_TIME * answerMs));
      if (document.hidden || ended) continue;
      const start = performance.now();
      const { text, problem } = await fetchText("data.json", AbortSignal.timeout(timeoutMs));
      answerMs = problem ? 0 : performance.now() - start;
      // The server may only be slow, and then it needs the time to finish.
      if (problem === "not answering") timeoutMs *= 2;
      await show(problem ?? describe(text), text);
    }
  };

  // The server answers this when the program ends, or with nothing if too many pages are waiting.
  const waitForEnd = async () => {
    while (!ended) {
      const { text } = await fetchText("last.json");
      await (text ? show("ended", text) : pause(PATIENCE_MS));
    }
  };

  redraw({ connection: "live" });
  poll();
  waitForEnd();
}

function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

async function fetchText(url, signal) {
  try {
    const response = await fetch(url, { cache: "no-store", signal });
    return response.ok ? { text: await response.text() } : { problem: `server error ${response.status}` };
  } catch {
    return { problem: signal?.aborted ? "not answering" : "disconnected" };
  }
}
