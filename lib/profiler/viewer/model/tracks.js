import { FIBER_WAIT, STATE, STATES, THREAD } from "./dataset.js";

const RUNNING_STATES = ["running", "gc"].map((name) => Object.keys(STATES).indexOf(name));

// Returns a track for each thread that passes the filters, each followed by one for all of its waiting fibers. A track
// is { thread, title, fibers, spans: [{ start, end, state }], collections }. After the busiest threads comes a track
// for each process's RSS, which has `readings`: pairs of a time and bytes.
export function buildTracks(dataset, accepted, isFiltered) {
  const { samples, labelSets, timeline, threads } = dataset;
  if (!timeline) return [];
  const pairs = new Map([...threads, ["", "all threads"]].map(([thread, title]) => [thread, newTracks(thread, title)]));
  const states = labelSets.map((labels) => Math.max(0, Object.keys(STATES).indexOf(labels.get(STATE))));
  samples.end.forEach((end, sample) => {
    const labelSet = samples.labelSet[sample];
    if (end === null || !accepted[labelSet]) return;
    const labels = labelSets[labelSet];
    const track = pairs.get(labels.get(THREAD) ?? "")[Number(labels.get(STATE) === FIBER_WAIT)];
    track.spans.push({ start: end - samples.span[sample], end, state: states[labelSet] });
  });
  for (const collection of timeline.collections) {
    const [track] = pairs.get(collection.thread);
    if (!isFiltered || track.spans.length > 0) track.collections.push(collection);
  }
  const title = (pid) => (timeline.rss.length > 1 ? `RSS of ${pid}` : "RSS");
  const [busy, quiet] = splitByWork([...pairs.values()]).map((group) =>
    group.flat().filter(({ spans, collections }) => spans.length + collections.length > 0),
  );
  return [...busy, ...timeline.rss.map(({ pid, readings }) => ({ title: title(pid), readings })), ...quiet];
}

// Splits the threads into the busiest and the others, with the busier first. Threads within a factor of ten keep their
// order, so that live updates do not shuffle the tracks.
function splitByWork(pairs) {
  const times = pairs.map(([{ spans }]) =>
    spans.reduce((sum, { start, end, state }) => (RUNNING_STATES.includes(state) ? sum + end - start : sum), 1),
  );
  const most = times.reduce((a, b) => Math.max(a, b));
  const ranks = new Map(pairs.map((pair, index) => [pair, Math.floor(Math.log10(most / times[index]))]));
  const ranked = pairs.toSorted((a, b) => ranks.get(a) - ranks.get(b));
  return [ranked.filter((pair) => ranks.get(pair) === 0), ranked.filter((pair) => ranks.get(pair) > 0)];
}

// Divides the range into equal columns, and returns the highest RSS in each. A reading holds until the next.
export function rssByColumn({ readings }, [from, to], columns) {
  const step = (to - from) / columns;
  const most = new Float64Array(columns);
  readings.forEach(([time, bytes], index) => {
    const until = readings[index + 1]?.[0] ?? time;
    const last = Math.min(columns - 1, Math.floor((until - from) / step));
    for (let column = Math.max(0, Math.floor((time - from) / step)); column <= last; column++) {
      most[column] = Math.max(most[column], bytes);
    }
  });
  return most;
}

function newTracks(thread, title) {
  return [false, true].map((fibers) => ({ thread, title, fibers, spans: [], collections: [] }));
}

// Divides the range into equal columns and returns, for each state, the nanoseconds spent in each column. Each span
// takes constant work, because thousands of fibers can wait through all of the columns.
export function timeByColumn({ spans }, [from, to], columns) {
  const step = (to - from) / columns;
  const rises = Object.keys(STATES).map(() => new Float64Array(columns + 2));
  const rise = (state, moment, count) => {
    const place = Math.min(Math.max((moment - from) / step, 0), columns);
    const column = Math.floor(place);
    rises[state][column] += count * (column + 1 - place);
    rises[state][column + 1] += count * (place - column);
  };
  for (const { start, end, state } of spans) {
    if (end <= from || start >= to) continue;
    rise(state, start, 1);
    rise(state, end, -1);
  }
  return rises.map((changes) => {
    let level = 0;
    return changes.subarray(0, columns).map((change) => {
      level += change;
      return Math.max(0, Math.round(level * step));
    });
  });
}
