// Sums weight by source line and by file. As in Report::Tally, a frame with no line of its own (a C method,
// one of Ruby's built-in methods, GC) counts as the line that called it. So does a native frame, if the
// profile has any Ruby frames.

import { keepMatches } from "./matches.js";
import { byTotal, hasWeight, tallyRows } from "./tally.js";

// Returns every line that a frame names, as { id, file, number, methods }, and for each frame its line's index or -1.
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

// Returns the lines that have weight, hottest first. In a diff, those that changed most come first.
export function tallyLines(selection, { lines, frameLine }) {
  const { frame } = selection.dataset.stacks;
  return rankLines(selection, lines, (stack) => frameLine[frame[stack]]);
}

// Like `tallyLines`, for the stacks that `keepMatches` marked. A C method counts as the line that calls it. A sample
// adds to the self weight of its innermost marked line.
export function tallyMarkedLines(matches, { lines, frameLine }) {
  const { parent, marked, dataset } = matches;
  const nearest = new Int32Array(parent.length).fill(-1);
  for (let stack = 1; stack < parent.length; stack++) {
    const own = frameLine[dataset.stacks.frame[stack]];
    nearest[stack] = own >= 0 ? own : nearest[parent[stack]];
  }
  return rankLines(matches, lines, (stack) => (marked[stack] ? nearest[stack] : -1));
}

// Returns a method's lines, hottest first. If the outlined frame is one of the method's, only that frame counts.
export function linesOfMethod(selection, index, method, cursor) {
  const stacks = cursor.method === method && new Set(cursor.stacks);
  const matches = stacks
    ? keepMatches(cursor.selection, (stack) => stacks.has(stack))
    : keepMatches(selection, (stack) => selection.dataset.stackMethod[stack] === method.id);
  return tallyMarkedLines(matches, index);
}

// Returns the row of a file's line, or else the hottest row of the method that begins on that line. Without a number,
// returns the file's hottest row.
export function findLine(rows, path, number) {
  const own = rows.filter(({ file }) => file.path === path);
  if (!number) return own[0];
  return own.find((row) => row.number === number) ?? own.find((row) => row.methods.some(({ line }) => line === number));
}

// Groups these lines by file, hottest first. Each file's `lines` keep their order.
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
