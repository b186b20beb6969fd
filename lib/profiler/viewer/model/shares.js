// How much of each sample passes the user's filters, whatever the metric: 0, 1, or a part at the edge of the range.

import { FIBER_WAIT, STATE } from "./dataset.js";

export function acceptedLabelSets({ labelSets }, filters, noFibers) {
  const passes = (labels) => filters.every(([key, value]) => labels.get(key) === value);
  return labelSets.map((labels) => passes(labels) && !(noFibers && labels.get(STATE) === FIBER_WAIT));
}

export function sampleShares(dataset, accepted, range, showsIdle) {
  const sharesOf = (samples) =>
    Float64Array.from(samples.labelSet, (labelSet, sample) => {
      if (!accepted[labelSet] || (!showsIdle && samples.idle?.[sample])) return 0;
      return range ? shareInRange(samples, sample, range) : 1;
    });
  return { after: sharesOf(dataset.samples), before: dataset.baseline && sharesOf(dataset.baseline) };
}

// The sum of a metric over the samples whose labels pass the test.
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
