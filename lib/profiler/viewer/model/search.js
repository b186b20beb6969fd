import { STATE, THREAD } from "./dataset.js";

// Returns what the query finds: a test `matches(text)`, whether each frame is `found`, and the matching `labels` as
// [key, value] pairs, such as the class of an allocation. A method's name includes its class.
export function searchDataset({ methods, frames, labelValues }, text) {
  const query = text.trim();
  if (!query) return null;
  const gem = /^gem:\s*(\S+)$/i.exec(query)?.[1].toLowerCase();
  const matches = gem ? (name) => name.toLowerCase() === gem : compileQuery(query);
  const labels = [...labelValues]
    .filter(([key]) => key !== THREAD && key !== STATE)
    .flatMap(([key, values]) => [...values].filter(matches).map((value) => [key, value]))
    .sort(([, a], [, b]) => a.length - b.length);
  const foundMethods = methods.map(gem ? ({ file }) => matches(file?.gem ?? "") : methodTest(query, matches));
  const isAtPlace = placeTest(query);
  const found = frames.method.map((id, frame) => foundMethods[id] || isAtPlace(methods[id], frames.line[frame]));
  return { matches, labels, found };
}

function methodTest(query, matches) {
  // The folders above the application would match every file, so they count only in a query that looks like a path.
  const looksLikePath = query.slice(1, -1).includes("/");
  const matchesFile = (file) => file !== undefined && (matches(file.name) || (looksLikePath && matches(file.path)));
  return (method) => matches(method.name) || matches(method.title) || matchesFile(method.file);
}

// "pricing.rb:258" matches that line, or the method that begins there, because the page prints both in this form.
function placeTest(query) {
  const [, path, digits] = /^(.+):(\d+)$/.exec(query.toLowerCase()) ?? [];
  const number = Number(digits);
  return ({ file, line: first }, line) =>
    (line === number || first === number) && Boolean(file?.path.toLowerCase().endsWith(path));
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
