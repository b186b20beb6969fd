// Computes how much of each sample passes the user's filters: 0, 1, or a fraction at the edge of the time range.

import { FIBER_WAIT, STATE } from "./dataset.js";

export function hasLabels(labels, filters) {
  return filters.every(([key, value]) => labels.get(key) === value);
}

export function acceptedLabelSets({ labelSets }, filters, noFibers) {
  return labelSets.map((labels) => hasLabels(labels, filters) && !(noFibers && labels.get(STATE) === FIBER_WAIT));
}

// `through` is "path:line", or empty.
export function sampleShares(dataset, accepted, through, range, showsIdle, showsBoot) {
  const passes = through ? stacksThrough(dataset, through) : null;
  const sharesOf = (samples) =>
    Float64Array.from(samples.labelSet, (labelSet, sample) => {
      if (!accepted[labelSet] || (passes && !passes[samples.stack[sample]])) return 0;
      if ((!showsIdle && samples.idle?.[sample]) || (!showsBoot && samples.boot?.[sample])) return 0;
      return range ? shareInRange(samples, sample, range) : 1;
    });
  return { after: sharesOf(dataset.samples), before: dataset.baseline && sharesOf(dataset.baseline) };
}

// Whether each frame is at "path:line".
export function framesAt({ frames, methods }, place) {
  return frames.method.map((id, frame) => `${methods[id].file?.path}:${frames.line[frame]}` === place);
}

function stacksThrough(dataset, place) {
  const { parent, frame } = dataset.stacks;
  const isAt = framesAt(dataset, place);
  const passes = new Uint8Array(parent.length);
  for (let stack = 1; stack < parent.length; stack++) passes[stack] = passes[parent[stack]] || isAt[frame[stack]];
  return passes;
}

// Returns the sum of a metric over the samples whose labels pass the test.
export function sumByLabels({ labelSets }, { labelSet, values }, shares, metric, test) {
  const passed = labelSets.map(test);
  return values[metric].reduce(
    (sum, value, sample) => (passed[labelSet[sample]] ? sum + value * shares[sample] : sum),
    0,
  );
}

// One sample can stand for a long wait, of which only a part lies in the range.
function shareInRange({ end: ends, span: spans }, sample, [from, to]) {
  const end = ends?.[sample] ?? null;
  if (end === null) return 0;
  const span = spans[sample];
  if (span <= 0) return end >= from && end <= to ? 1 : 0;
  return Math.max(0, Math.min(end, to) - Math.max(end - span, from)) / span;
}
