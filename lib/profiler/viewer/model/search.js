import { tally } from "./tally.js";

// Which methods match the query, and the weight of the stacks that hold at least one of them.
export function searchMethods(selection, query) {
  if (!query) return null;
  const { methods, stackMethod } = selection.dataset;
  const matches = compileQuery(query);
  const found = methods.map(({ name, file }) => matches(name) || (file !== undefined && matches(file.name)));
  const { total } = tally(selection, selection.after, 1, (stack) => (found[stackMethod[stack]] ? 0 : -1));
  return { found, total: total[0] };
}

function compileQuery(query) {
  const pattern = parsePattern(query);
  const lowered = query.toLowerCase();
  return pattern ? (text) => pattern.test(text) : (text) => text.toLowerCase().includes(lowered);
}

function parsePattern(query) {
  const source = /^\/(.+)\/$/.exec(query)?.[1];
  try {
    return source && new RegExp(source, "i");
  } catch {
    return null; // Half-typed, or a path: search for the text as it is.
  }
}

export function exactQuery(name) {
  return `/^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("\n", "\\n")}$/`;
}
