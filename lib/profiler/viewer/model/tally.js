// Sums self and total weight by method or line.

// `keyOf(stack)` returns a number below `size`, or -1 to charge that frame's self weight to its caller. A key that is
// on a stack many times, as in recursion, counts once.
export function tally({ parent, firstChild, nextSibling }, weights, size, keyOf) {
  const self = new Float64Array(size);
  const total = new Float64Array(size);
  const timesOnPath = new Int32Array(size);
  const keys = new Int32Array(parent.length).fill(-1);
  const nearestKeys = keys.slice();

  const enter = (stack) => {
    const key = keyOf(stack);
    keys[stack] = key;
    nearestKeys[stack] = key >= 0 ? key : nearestKeys[parent[stack]];
    if (nearestKeys[stack] >= 0) self[nearestKeys[stack]] += weights.self[stack];
    if (key >= 0 && timesOnPath[key]++ === 0) total[key] += weights.total[stack];
  };
  const leaveForNext = (leaf) => {
    for (let stack = leaf; stack; stack = parent[stack]) {
      if (keys[stack] >= 0) timesOnPath[keys[stack]]--;
      if (nextSibling[stack]) return nextSibling[stack];
    }
    return 0;
  };
  for (let stack = firstChild[0]; stack; stack = firstChild[stack] || leaveForNext(stack)) enter(stack);
  return { self, total };
}

// Returns one row for each key, with both sides of a diff.
export function tallyRows(selection, size, keyOf) {
  const after = tally(selection, selection.after, size, keyOf);
  const before = selection.before && tally(selection, selection.before, size, keyOf);
  return Array.from({ length: size }, (_, key) => ({
    self: after.self[key],
    total: after.total[key],
    selfBefore: before?.self[key] ?? 0,
    totalBefore: before?.total[key] ?? 0,
  }));
}

export function hasWeight(row) {
  return Boolean(row.self || row.total || row.selfBefore || row.totalBefore);
}

// Sorts the heaviest first, or in a diff, what changed most.
export function byTotal(a, b) {
  return Math.abs(b.total - b.totalBefore) - Math.abs(a.total - a.totalBefore) || b.total - a.total;
}

// Returns one row for each method, in the order of their ids.
export function tallyMethods(selection) {
  const { methods, stackMethod } = selection.dataset;
  const rows = tallyRows(selection, methods.length, (stack) => stackMethod[stack]);
  return rows.map((row, id) => ({ ...row, method: methods[id] }));
}
