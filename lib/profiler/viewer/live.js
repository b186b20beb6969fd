import { openDataset } from "./model/dataset.js";

const POLL_INTERVAL_MS = 1000;
// The server shares its machine with the profiled program, so poll less often when its answers are slow.
const REST_PER_ANSWER_TIME = 4;

// Asks for the next data only after the last has been drawn, so a slow page or server builds no queue.
export function followLiveData(scene, update) {
  let lastText;
  const poll = async () => {
    const start = performance.now();
    const text = document.hidden ? lastText : await fetchLiveData();
    setTimeout(poll, Math.max(POLL_INTERVAL_MS, REST_PER_ANSWER_TIME * (performance.now() - start)));
    if (text === lastText) return;
    lastText = text;
    update(text === null ? { connection: "disconnected" } : adoptData(scene.state, JSON.parse(text)));
  };
  update({ connection: "live" });
  setTimeout(poll, POLL_INTERVAL_MS);
}

async function fetchLiveData() {
  try {
    const response = await fetch("data.json", { cache: "no-store" });
    return response.ok ? await response.text() : null;
  } catch {
    return null; // The program has ended, or is busy; the page keeps what it has.
  }
}

// Times count from the start of the profile, so a selected range moves when that start does.
function adoptData({ dataset, range }, data) {
  const shift = (dataset.startedAtMs - data.startedAtMs) * 1e6;
  const movedRange = range && data.timeline ? range.map((moment) => moment + shift) : null;
  return { connection: "live", dataset: openDataset(data), range: movedRange };
}
