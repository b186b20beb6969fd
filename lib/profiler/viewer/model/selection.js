// The samples that pass the user's filters, summed onto the tree of stacks.
//
// Stack 0 is the root and a parent always comes before its children, so plain loops
// do the work of recursion and no depth can overflow.

import { NANOSECONDS } from "./dataset.js";

const RUBY_ORIGINS = ["app", "gem", "stdlib"];

export function selectSamples(dataset, { metric, filters, range, hidden, normalize }) {
  const links = linkStacks(dataset.stacks.parent, shownStacks(dataset, hidden));
  const accepted = acceptedLabelSets(dataset, filters);
  const weigh = (samples) => {
    const shareOf = (sample) => {
      if (!accepted[samples.labelSet[sample]]) return 0;
      return range ? shareInRange(samples, sample, range) : 1;
    };
    const sampleCount = countSamples(dataset.types, samples, metric, shareOf);
    return { ...weighStacks(links, samples, metric, shareOf), sampleCount };
  };
  const after = weigh(dataset.samples);
  const before = dataset.baseline && weigh(dataset.baseline);
  if (before && normalize && before.total[0] > 0) scaleWeights(before, after.total[0] / before.total[0]);
  return { dataset, ...links, after, before, unit: dataset.types[metric]?.unit };
}

export function acceptedLabelSets(dataset, filters) {
  return dataset.labelSets.map((labels) => filters.every(([key, value]) => labels.get(key) === value));
}

// Whether each stack's leaf frame is shown. Hiding gems or the standard library also hides the C methods and native
// frames that they call, as in Report::Filter. The specs of both run the cases in spec/support/filter_cases.rb.
function shownStacks({ stacks, methods, stackMethod }, hidden) {
  const [shown, inHiddenLibrary] = Array.from({ length: 2 }, () => new Uint8Array(stacks.parent.length));
  for (let stack = 1; stack < shown.length; stack++) {
    const { origin } = methods[stackMethod[stack]];
    inHiddenLibrary[stack] = RUBY_ORIGINS.includes(origin)
      ? origin !== "app" && hidden.includes(origin)
      : inHiddenLibrary[stacks.parent[stack]];
    shown[stack] = origin === "marker" || !(inHiddenLibrary[stack] || hidden.includes(origin));
  }
  return shown;
}

// A hidden frame gives its time and its callees to the nearest caller that is shown: its owner.
function linkStacks(parents, shown) {
  const [owner, parent, firstChild, nextSibling] = Array.from({ length: 4 }, () => new Int32Array(parents.length));
  for (let stack = 1; stack < parents.length; stack++) {
    const caller = owner[parents[stack]];
    parent[stack] = caller;
    owner[stack] = shown[stack] ? stack : caller;
    if (owner[stack] !== stack) continue;
    nextSibling[stack] = firstChild[caller];
    firstChild[caller] = stack;
  }
  return { owner, parent, firstChild, nextSibling };
}

function weighStacks({ owner, parent }, samples, metric, shareOf) {
  const self = new Float64Array(owner.length);
  samples.values[metric]?.forEach((value, sample) => {
    self[owner[samples.stack[sample]]] += value * shareOf(sample);
  });
  const total = self.slice();
  for (let stack = total.length - 1; stack > 0; stack--) total[parent[stack]] += total[stack];
  return { self, total };
}

// The number of samples that the metric rests on, as in Report::SampleCount. Infinity if the profile does not tell.
function countSamples(types, { values, intervalNs }, metric, shareOf) {
  const { name, unit } = types[metric] ?? {};
  const counts = values[types.findIndex((type) => type.name === "samples")];
  const isKnown = Object.hasOwn(NANOSECONDS, unit) ? counts || intervalNs > 0 : name === "samples";
  if (!isKnown || !values[metric].some((value, sample) => value && shareOf(sample))) return Infinity;
  const countOf = (value, sample) => (counts ? counts[sample] : (Math.abs(value) * NANOSECONDS[unit]) / intervalNs);
  const add = (sum, value, sample) => (value ? sum + countOf(value, sample) * shareOf(sample) : sum);
  return Math.round(values[metric].reduce(add, 0));
}

// One sample can stand for a long wait, of which only a part lies in the range.
function shareInRange({ end: ends, span: spans }, sample, [from, to]) {
  const end = ends?.[sample] ?? null;
  if (end === null) return 0;
  const span = spans[sample];
  if (span <= 0) return end >= from && end <= to ? 1 : 0;
  return Math.max(0, Math.min(end, to) - Math.max(end - span, from)) / span;
}

function scaleWeights(weights, factor) {
  weights.self = weights.self.map((value) => value * factor);
  weights.total = weights.total.map((value) => value * factor);
}
