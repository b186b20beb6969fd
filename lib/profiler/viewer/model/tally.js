// Self and total weight by method, file or line.

// `keyOf(stack)` gives a number below `size`, or -1 to leave that frame's own weight with its caller.
// A key that a stack holds many times, as in recursion, counts once.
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

// One row for each method, in the order of their ids.
export function tallyMethods(selection) {
  const { methods, stackMethod } = selection.dataset;
  const count = (weights) => weights && tally(selection, weights, methods.length, (stack) => stackMethod[stack]);
  const after = count(selection.after);
  const before = count(selection.before);
  return methods.map((method, id) => ({
    method,
    self: after.self[id],
    total: after.total[id],
    selfBefore: before?.self[id] ?? 0,
    totalBefore: before?.total[id] ?? 0,
  }));
}

// The others (C methods, Ruby's built-in ones, native frames and GC) count as the line that called them.
function ownsItsLines({ file, origin }) {
  return file !== undefined && origin !== "native" && !file.path.startsWith("<internal:");
}

export function tallyFiles(selection) {
  const { files, methods, stackMethod } = selection.dataset;
  const fileIds = new Map(files.map((file, id) => [file, id]));
  const methodFiles = methods.map((method) => (ownsItsLines(method) ? fileIds.get(method.file) : -1));
  const { self, total } = tally(selection, selection.after, files.length, (stack) => methodFiles[stackMethod[stack]]);
  return files.map((file, id) => ({ file, self: self[id], total: total[id] }));
}

// Indexed by line number.
export function tallyLines(selection, file) {
  const { methods, stackMethod, stacks, frames } = selection.dataset;
  const elsewhere = 0;
  return tally(selection, selection.after, file.lines.length + 1, (stack) => {
    const method = methods[stackMethod[stack]];
    if (!ownsItsLines(method)) return -1;
    const line = frames.line[stacks.frame[stack]];
    return method.file === file && line > 0 && line <= file.lines.length ? line : elsewhere;
  });
}
