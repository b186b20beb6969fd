import { STATE, THREAD } from "./dataset.js";
import { tally } from "./tally.js";

// What the query finds: `matches(text)`, `matchesFile(file)`, whether each method is `found`, and the `labels`
// ([key, value] pairs) such as the class of an allocation. A method's name includes its class.
export function searchDataset({ methods, labelValues }, query) {
  if (!query) return null;
  const matches = compileQuery(query);
  // The folders above the application would match every file, so they count only in a query that looks like a path.
  const looksLikePath = query.slice(1, -1).includes("/");
  const matchesFile = (file) => file !== undefined && (matches(file.name) || (looksLikePath && matches(file.path)));
  const labels = [...labelValues]
    .filter(([key]) => key !== THREAD && key !== STATE)
    .flatMap(([key, values]) => [...values].filter(matches).map((value) => [key, value]))
    .sort(([, a], [, b]) => a.length - b.length);
  return { matches, matchesFile, labels, found: methods.map(({ name, file }) => matches(name) || matchesFile(file)) };
}

// The weight of the stacks that hold at least one method that was found.
export function weighMatches(selection, { found }) {
  const { stackMethod } = selection.dataset;
  return tally(selection, selection.after, 1, (stack) => (found[stackMethod[stack]] ? 0 : -1)).total[0];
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
