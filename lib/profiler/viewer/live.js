// Fetches live data for the page of `profiler serve`. The server's side is CLI::Site.

import { openDataset } from "./model/dataset.js";
import { pressEnded } from "./views/press.js";

const POLL_INTERVAL_MS = 1000;
// The server shares its machine with the profiled program, so poll less often when its answers are slow.
const REST_PER_ANSWER_TIME = 4;
// A program sends its samples every second and the server answers quickly, so a silence this long is worth showing.
const PATIENCE_MS = 5000;

// Calls `show(connection, dataset)` on each change. `dataset` is passed only if there is a new one.
export function followLiveData(show) {
  let latestText;
  let shownText;
  let shownStatus;
  let problem;
  let ending;
  let hasLast = false;
  let [answeredAt, newsAt] = [performance.now(), performance.now()];

  const describe = () => {
    const seconds = (since) => `${Math.round((performance.now() - since) / 1000)} s`;
    if (latestText !== shownText) return { status: "paused while text is selected" };
    if (ending || problem) return ending ?? { status: problem };
    if (performance.now() - answeredAt >= PATIENCE_MS) return { status: `last update ${seconds(answeredAt)} ago` };
    return { status: answeredAt - newsAt < PATIENCE_MS ? "live" : `no new samples for ${seconds(newsAt)}` };
  };

  // Drawing new data replaces elements, which would lose a click in progress and any selected text. So
  // it waits for both.
  const refresh = async () => {
    await pressEnded();
    const hasNews = latestText !== shownText && getSelection().isCollapsed;
    const dataset = hasNews ? openDataset(JSON.parse(latestText)) : undefined;
    if (hasNews) shownText = latestText;
    ending ??= dataset?.ending;
    const connection = describe();
    if (hasNews || connection.status !== shownStatus) show(connection, dataset);
    shownStatus = connection.status;
  };

  const receive = (text) => {
    answeredAt = performance.now();
    if (text !== latestText) newsAt = answeredAt;
    latestText = text;
  };

  // Requests new data only after the last has been drawn, so requests cannot pile up when the page or server is slow.
  const poll = async () => {
    let timeoutMs = PATIENCE_MS;
    let answersMs = [0, 0];
    while (!hasLast) {
      // One slow answer may be an outlier, so we go by the quicker of the last two.
      await pause(Math.max(POLL_INTERVAL_MS, REST_PER_ANSWER_TIME * Math.min(...answersMs)));
      if (document.hidden || hasLast) continue;
      const start = performance.now();
      const answer = await fetchText("data.json", AbortSignal.timeout(timeoutMs));
      if (hasLast) return;
      problem = answer.problem;
      answersMs = [answersMs[1], problem ? 0 : performance.now() - start];
      // The timeout doubles after it expires, because the server may only be slow.
      timeoutMs = problem === "not answering" ? 2 * timeoutMs : Math.max(PATIENCE_MS, 2 * answersMs[1]);
      if (!problem) receive(answer.text);
      await refresh();
    }
  };

  // The server answers this request when the recording ends. It answers with no data if too many pages are waiting.
  const waitForEnd = async () => {
    while (!hasLast) {
      const { text } = await fetchText("last.json");
      hasLast = Boolean(text);
      if (hasLast) receive(text);
      await (hasLast ? refresh() : pause(PATIENCE_MS));
    }
  };

  refresh();
  setInterval(refresh, POLL_INTERVAL_MS);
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
