// Weight by source line and by file. As in Report::Tally, a frame with no line of its own (a C method, one of Ruby's
// built-in ones, GC) counts as the line that called it, and so does a native frame if the profile has any Ruby.

import { keepMatches } from "./matches.js";
import { byTotal, hasWeight, tallyRows } from "./tally.js";

// Every line that a frame names, as { id, file, number, methods }, and for each frame the index of its line or -1.
export function indexLines({ methods, frames }) {
  const hasSource = ({ file }) => file !== undefined && !file.path.startsWith("<internal:");
  const hasRuby = methods.some((method) => hasSource(method) && method.origin !== "native");
  const lines = [];
  const ids = new Map();
  const frameLine = Int32Array.from(frames.line, (number, frame) => {
    const method = methods[frames.method[frame]];
    if (number <= 0 || !hasSource(method) || (hasRuby && method.origin === "native")) return -1;
    const key = `${number} ${method.file.path}`;
    if (!ids.has(key)) ids.set(key, lines.push({ id: lines.length, file: method.file, number, methods: [] }) - 1);
    lines[ids.get(key)].methods.push(method);
    return ids.get(key);
  });
  return { lines, frameLine };
}

// The lines that have weight, the hottest first; in a diff, those that changed most.
export function tallyLines(selection, { lines, frameLine }) {
  const { frame } = selection.dataset.stacks;
  return rankLines(selection, lines, (stack) => frameLine[frame[stack]]);
}

// The same for the lines of the stacks that `keepMatches` marked; for a C method, the line that calls it. A sample
// counts as the self weight of the innermost of them.
export function tallyMarkedLines(matches, { lines, frameLine }) {
  const { parent, marked, dataset } = matches;
  const nearest = new Int32Array(parent.length).fill(-1);
  for (let stack = 1; stack < parent.length; stack++) {
    const own = frameLine[dataset.stacks.frame[stack]];
    nearest[stack] = own >= 0 ? own : nearest[parent[stack]];
  }
  return rankLines(matches, lines, (stack) => (marked[stack] ? nearest[stack] : -1));
}

// Where a method is hottest: in the outlined frame if that is one of its own, or else overall.
export function linesOfMethod(selection, index, method, cursor) {
  const stacks = cursor.method === method && new Set(cursor.stacks);
  const matches = stacks
    ? keepMatches(cursor.selection, (stack) => stacks.has(stack))
    : keepMatches(selection, (stack) => selection.dataset.stackMethod[stack] === method.id);
  return tallyMarkedLines(matches, index);
}

// The row of a file's line, or else the hottest one of the method that begins there, or without a number, of the file.
export function findLine(rows, path, number) {
  const own = rows.filter(({ file }) => file.path === path);
  if (!number) return own[0];
  return own.find((row) => row.number === number) ?? own.find((row) => row.methods.some(({ line }) => line === number));
}

// The files of those lines, in the same order. Each has its `lines`, the hottest first.
export function tallyFiles(lineRows) {
  const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
  const heatOf = (rows) => rows.reduce((total, row) => total + selfHeat(row), 0);
  return [...Map.groupBy(lineRows, (row) => row.file)]
    .map(([file, lines]) => ({ file, lines, self: sum(lines, "self"), selfBefore: sum(lines, "selfBefore") }))
    .sort((a, b) => heatOf(b.lines) - heatOf(a.lines));
}

function rankLines(selection, lines, lineOf) {
  return tallyRows(selection, lines.length, lineOf)
    .map((row, id) => ({ ...row, ...lines[id] }))
    .filter(hasWeight)
    .sort((a, b) => selfHeat(b) - selfHeat(a) || byTotal(a, b));
}

function selfHeat({ self, selfBefore }) {
  return Math.abs(self - selfBefore);
}
