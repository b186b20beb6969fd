// Weight by source line and by file. As in Report::Tally, a frame with no line of its own (a C method, one of Ruby's
// built-in ones, GC) counts as the line that called it, and so does a native frame if the profile has any Ruby.

import { hasWeight, tallyRows } from "./tally.js";

// Every line that a frame names, as { file, number, methods }, and for each frame the index of its line or -1.
export function indexLines({ methods, frames }) {
  const hasSource = ({ file }) => file !== undefined && !file.path.startsWith("<internal:");
  const hasRuby = methods.some((method) => hasSource(method) && method.origin !== "native");
  const lines = [];
  const ids = new Map();
  const frameLine = Int32Array.from(frames.line, (number, frame) => {
    const method = methods[frames.method[frame]];
    if (number <= 0 || !hasSource(method) || (hasRuby && method.origin === "native")) return -1;
    const key = `${number} ${method.file.path}`;
    if (!ids.has(key)) ids.set(key, lines.push({ file: method.file, number, methods: [] }) - 1);
    lines[ids.get(key)].methods.push(method);
    return ids.get(key);
  });
  return { lines, frameLine };
}

// The lines that have weight, the hottest first; in a diff, those that changed most.
export function tallyLines(selection, { lines, frameLine }) {
  const { frame } = selection.dataset.stacks;
  return tallyRows(selection, lines.length, (stack) => frameLine[frame[stack]])
    .map((row, id) => ({ ...row, ...lines[id] }))
    .filter(hasWeight)
    .sort(byHeat);
}

// The files of those lines, in the same order. Each has its `lines`, the hottest first.
export function tallyFiles(lineRows) {
  const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
  const heatOf = (rows) => rows.reduce((total, row) => total + selfHeat(row), 0);
  return [...Map.groupBy(lineRows, (row) => row.file)]
    .map(([file, lines]) => ({ file, lines, self: sum(lines, "self"), selfBefore: sum(lines, "selfBefore") }))
    .sort((a, b) => heatOf(b.lines) - heatOf(a.lines));
}

// The line on which the chosen stacks spend most, or for a C method the line that calls it most.
export function hottestLineOf(selection, { lines, frameLine }, isChosen) {
  const { parent, dataset } = selection;
  const lineOf = (leaf) => {
    let stack = leaf;
    while (stack && frameLine[dataset.stacks.frame[stack]] < 0) stack = parent[stack];
    return stack ? frameLine[dataset.stacks.frame[stack]] : -1;
  };
  const rows = tallyRows(selection, lines.length, (stack) => (isChosen(stack) ? lineOf(stack) : -1));
  const ids = [...rows.keys()].filter((id) => hasWeight(rows[id]));
  return lines[ids.sort((a, b) => totalHeat(rows[b]) - totalHeat(rows[a]))[0]];
}

function selfHeat({ self, selfBefore }) {
  return Math.abs(self - selfBefore);
}

function totalHeat({ total, totalBefore }) {
  return Math.abs(total - totalBefore);
}

function byHeat(a, b) {
  return selfHeat(b) - selfHeat(a) || totalHeat(b) - totalHeat(a) || b.self - a.self;
}
