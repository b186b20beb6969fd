import { STATE, STATES, THREAD } from "./dataset.js";
import { acceptedLabelSets } from "./selection.js";

// One track for each thread that passes the filters: { thread, spans: [{ start, end, state }], collections }.
export function buildTracks(dataset, filters) {
  const { samples, labelSets, timeline } = dataset;
  if (!timeline) return [];
  const accepted = acceptedLabelSets(dataset, filters);
  const tracks = new Map();
  const trackOf = (thread = "") => {
    if (!tracks.has(thread)) tracks.set(thread, { thread, spans: [], collections: [] });
    return tracks.get(thread);
  };
  samples.end.forEach((end, sample) => {
    if (end === null || !accepted[samples.labelSet[sample]]) return;
    const labels = labelSets[samples.labelSet[sample]];
    const state = Math.max(0, Object.keys(STATES).indexOf(labels.get(STATE)));
    trackOf(labels.get(THREAD)).spans.push({ start: end - samples.span[sample], end, state });
  });
  for (const collection of timeline.collections) {
    if (filters.length === 0 || tracks.has(collection.thread)) trackOf(collection.thread).collections.push(collection);
  }
  return [...tracks.values()];
}

// Cuts the range into equal columns and gives, for each state, the nanoseconds spent in each column.
export function timeByColumn({ spans }, [from, to], columns) {
  const times = Object.keys(STATES).map(() => new Float64Array(columns));
  const step = (to - from) / columns;
  for (const { start, end, state } of spans) {
    const last = Math.min(columns, Math.ceil((end - from) / step));
    for (let column = Math.max(0, Math.floor((start - from) / step)); column < last; column++) {
      const left = from + column * step;
      times[state][column] += Math.min(end, left + step) - Math.max(start, left);
    }
  }
  return times;
}
