// Everything that the user has chosen, and its encoding in the URL's fragment. The state names things by key, never by
// index, so that it survives a live update. Anyone can write a fragment, so an invalid value reads as the default.

// Each kind of field has `read`, which gets null if the fragment lacks the field, and `write`, which returns
// "" for the default.
const TEXT = { read: (text) => text ?? "", write: (value) => value };
const FLAG = { read: (text) => text === "1", write: (value) => (value ? "1" : "") };
const LIST = { read: (text) => (text ? text.split(".") : []), write: (values) => values.join(".") };
const LINE = { read: (text) => (/^\d{1,9}$/.test(text) ? Number(text) : 0), write: (line) => `${line || ""}` };
const OFFSET = { read: (text) => (/^\d{1,9}$/.test(text) ? Number(text) : null), write: (offset) => `${offset ?? ""}` };
const RANGE = {
  read(text) {
    const [from, to] = /^(-?\d{1,18})_(-?\d{1,18})$/.exec(text)?.slice(1).map(Number) ?? [];
    return from < to ? [from, to] : null;
  },
  write: (range) => range?.map(Math.round).join("_") ?? "",
};

function oneOf(...choices) {
  return { ...TEXT, read: (text) => (choices.includes(text) ? text : "") };
}

const FIELDS = {
  view: oneOf("summary", "flame", "methods", "source"),
  metric: TEXT, // name of a sample type
  range: RANGE, // [from, to] in nanoseconds on the timeline
  hidden: LIST, // origins whose frames are left out
  idle: FLAG, // waits for work are shown
  boot: FLAG, // a server's boot is shown
  through: TEXT, // "path:line" that every sample must pass through
  noFibers: FLAG, // fibers' waits are left out
  normalize: FLAG,
  search: TEXT,
  inverted: FLAG,
  zoom: LIST, // method keys from the outermost caller inwards
  invertedZoom: LIST, // method keys from the leaf outwards
  cursor: LIST, // method keys from the top of the flame graph to the outlined frame
  scroll: OFFSET, // pixels from the top of the flame graph, or null to scroll to the outlined frame
  selected: TEXT, // method key
  sort: TEXT, // a column of the method table, after "-" if it descends
  file: TEXT, // path of the file in the source view
  line: LINE,
  expanded: LIST, // the summary's tables that show all their rows
  noTimeline: FLAG,
  theme: oneOf("light", "dark"),
};

// The one other field is `filters`: [label, value] pairs, all of which must match.
const FILTER_PREFIX = "label.";

export function decodeState(fragment) {
  const parameters = new URLSearchParams(fragment);
  const fields = Object.entries(FIELDS).map(([name, { read }]) => [name, read(parameters.get(name))]);
  const filters = [...new Map(parameters)]
    .filter(([name]) => name.startsWith(FILTER_PREFIX))
    .map(([name, value]) => [name.slice(FILTER_PREFIX.length), value]);
  return { ...Object.fromEntries(fields), filters };
}

export function encodeState(state) {
  const fields = Object.entries(FIELDS).map(([name, { write }]) => [name, write(state[name])]);
  const filters = state.filters.map(([key, value]) => [FILTER_PREFIX + key, value]);
  return new URLSearchParams([...fields.filter(([, text]) => text), ...filters]).toString();
}
