// Feeds the page of `profiler serve`. The other side is CLI::Site.

import { openDataset } from "./model/dataset.js";
import { pressEnded } from "./views/press.js";

const POLL_INTERVAL_MS = 1000;
// The server shares its machine with the profiled program, so poll less often when its answers are slow.
const REST_PER_ANSWER_TIME = 4;
// A program hands over its samples every second, and the server answers within moments.
const PATIENCE_MS = 5000;

// Calls `show(connection, dataset)`, with a dataset only if there is a new one.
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

  // Drawing new data replaces elements. That would drop a click that is under way, and any selected text.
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

  // Asks for the next data only after the last has been drawn, so a slow page or server builds no queue.
  const poll = async () => {
    let timeoutMs = PATIENCE_MS;
    let answersMs = [0, 0];
    while (!hasLast) {
      // One slow answer may be chance, so the quicker of the last two counts.
      await pause(Math.max(POLL_INTERVAL_MS, REST_PER_ANSWER_TIME * Math.min(...answersMs)));
      if (document.hidden || hasLast) continue;
      const start = performance.now();
      const answer = await fetchText("data.json", AbortSignal.timeout(timeoutMs));
      if (hasLast) return;
      problem = answer.problem;
      answersMs = [answersMs[1], problem ? 0 : performance.now() - start];
      // The server may only be slow, and then it needs the time to finish.
      timeoutMs = problem === "not answering" ? 2 * timeoutMs : Math.max(PATIENCE_MS, 2 * answersMs[1]);
      if (!problem) receive(answer.text);
      await refresh();
    }
  };

  // The server answers this when the recording ends, or with nothing if too many pages are waiting.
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
