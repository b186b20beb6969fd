// The samples that pass the user's filters, summed onto the tree of stacks.
//
// Stack 0 is the root, and a parent always comes before its children. So plain loops replace recursion, and a deep
// stack cannot overflow JavaScript's own.

import { NANOSECONDS, typeIndex } from "./dataset.js";

const RUBY_ORIGINS = ["app", "gem", "stdlib"];

export function selectSamples(dataset, shares, metric, hidden, normalize) {
  const links = linkStacks(dataset.stacks.parent, shownStacks(dataset, hidden));
  const weigh = (samples, side) => ({
    ...weighStacks(links, samples, side, metric),
    sampleCount: countSamples(dataset, samples, side, metric),
  });
  const after = weigh(dataset.samples, shares.after);
  const before = dataset.baseline && weigh(dataset.baseline, shares.before);
  if (before && normalize && before.total[0] > 0) scaleWeights(before, after.total[0] / before.total[0]);
  return { dataset, ...links, after, before, unit: dataset.types[metric]?.unit };
}

// Returns the selection with only the samples that end in these stacks, or with `withCallees`, in
// anything that they call.
export function keepStacks(selection, stacks, withCallees) {
  const { parent, owner } = selection;
  const kept = new Uint8Array(parent.length);
  for (const stack of stacks) kept[stack] = 1;
  for (let stack = 1; withCallees && stack < kept.length; stack++) kept[stack] |= kept[parent[stack]];
  return keepSamples(selection, (stack) => kept[owner[stack]]);
}

// Returns the selection with only the samples whose whole stack, hidden frames included, passes the test.
export function keepSamples(selection, isKept) {
  const keep = ({ ending }) =>
    sumStacks(
      selection,
      ending.map((value, stack) => (isKept(stack) ? value : 0)),
    );
  return { ...selection, after: keep(selection.after), before: selection.before && keep(selection.before) };
}

// Whether each stack's leaf frame is shown. Hiding gems or the standard library also hides the C methods and native
// frames that they call, as in Report::Filter. The specs of both run the cases in spec/support/filter_cases.rb.
export function shownStacks({ stacks, methods, stackMethod }, hidden) {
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

// The time and callees of a hidden frame go to its `owner`, which is the nearest caller that is shown.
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

function weighStacks(links, samples, shares, metric) {
  const ending = new Float64Array(links.owner.length);
  samples.values[metric]?.forEach((value, sample) => {
    ending[samples.stack[sample]] += value * shares[sample];
  });
  return sumStacks(links, ending);
}

// `ending` is the weight of the samples that end in each stack. Only the stacks that are shown get `self` and `total`.
function sumStacks({ owner, parent }, ending) {
  const self = new Float64Array(owner.length);
  for (let stack = 0; stack < self.length; stack++) self[owner[stack]] += ending[stack];
  const total = self.slice();
  for (let stack = total.length - 1; stack > 0; stack--) total[parent[stack]] += total[stack];
  return { ending, self, total };
}

// Returns the number of samples behind the metric, as in Report::SampleCount, or Infinity if that is unknown.
function countSamples(dataset, { values, intervalNs, noises }, shares, metric) {
  if (noises[metric]) return countWeighted(values[metric], shares, noises[metric]);
  const { name, unit } = dataset.types[metric] ?? {};
  const counts = values[typeIndex(dataset, "samples")];
  const isKnown = Object.hasOwn(NANOSECONDS, unit) ? counts || intervalNs > 0 : name === "samples";
  // Delay is other threads' time, so the number of samples says nothing about it.
  if (!isKnown || name === "delay" || !values[metric].some((value, sample) => value && shares[sample])) return Infinity;
  const countOf = (value, sample) => (counts ? counts[sample] : (Math.abs(value) * NANOSECONDS[unit]) / intervalNs);
  const add = (sum, value, sample) => (value ? sum + countOf(value, sample) * shares[sample] : sum);
  return Math.round(values[metric].reduce(add, 0));
}

// Returns the effective sample size: how many samples of equal weight would be as precise.
function countWeighted(values, shares, { weight, variance }) {
  const total = values.reduce((sum, value, sample) => sum + value * shares[sample], 0);
  const own = Math.min(total * weight, variance);
  return own > 0 ? Math.round(total ** 2 / own) : Infinity;
}

function scaleWeights(weights, factor) {
  for (const field of ["ending", "self", "total"]) weights[field] = weights[field].map((value) => value * factor);
}
