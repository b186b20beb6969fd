// The data that Formats::Html::Payload wrote, indexed for the views. Nothing here depends on the user's choices.

// The value of this label is a key of the dataset's `threads`, as Formats::Html::LabelSets wrote it.
export const THREAD = "thread id";
export const THREAD_NAME = "thread name";
export const STATE = "state";
export const FIBER_WAIT = "waiting in a fiber";
// Each state of a thread, with the name of its colour in the theme, from the bottom of a timeline track to its top.
export const STATES = {
  running: "running",
  gc: "gc",
  "waiting for cpu": "cpu-wait",
  "waiting for gvl": "gvl",
  blocked: "blocked",
};
// The kinds of samples that reports leave out by default. Each is a flag in the state, and a column of the samples if
// the profile has any of that kind.
export const LEFT_OUT = ["idle", "boot"];
export const NANOSECONDS = { nanoseconds: 1, microseconds: 1e3, milliseconds: 1e6, seconds: 1e9 };

export function openDataset(data) {
  // The frames of a retained heap are steps on a path from a GC root. They have no origin or source of their own.
  const holdsPaths = data.types.length > 0 && data.types.every(({ name }) => name.startsWith("retained_"));
  const methods = data.methods.map(([name, file, line, origin], id) => ({
    id,
    name,
    title: origin === "native" ? `${name} [native]` : name,
    line,
    origin: holdsPaths && origin === "c" ? "app" : origin,
    file: data.files[file],
    key: methodKey(name, data.files[file]?.path),
  }));
  const sides = [data.samples, data.baseline].filter(Boolean);
  const labelSets = data.labelSets.map((pairs) => new Map(pairs));
  const labelValues = collectLabelValues(labelSets);
  return {
    ...data,
    holdsPaths,
    methods,
    labelSets,
    labelValues,
    sampledTypes: new Set(data.types.filter((_, type) => sides.some(({ values }) => values[type].some(Boolean)))),
    sampledLabelSets: sampledLabelSets(sides).map((id) => labelSets[id]),
    threads: new Map(data.threads),
    methodsByKey: new Map(methods.map((method) => [method.key, method])),
    stackMethod: Int32Array.from(data.stacks.frame, (frame) => data.frames.method[frame] ?? -1),
    origins: new Set(holdsPaths ? [] : methods.map((method) => method.origin)),
    hasFiberWaits: Boolean(labelValues.get(STATE)?.has(FIBER_WAIT)),
  };
}

// A method's key is a 44-bit hash. Ids change from one live update to the next, and the names on a deep stack would
// make the URL too long. With 20,000 methods, one profile in 90,000 has a collision.
export function methodKey(name, path = "") {
  const text = `${name}\n${path}`;
  let [high, low] = [1, 2];
  for (let index = 0; index < text.length; index++) {
    high = Math.imul(high ^ (high >>> 15) ^ text.charCodeAt(index), 0x9e3779b1);
    low = Math.imul(low ^ (low >>> 13) ^ text.charCodeAt(index), 0x85ebca6b);
  }
  return ((high >>> 10) * 2 ** 22 + (low >>> 10)).toString(36);
}

// Returns an index into the dataset's types, or -1.
export function typeIndex({ types }, name) {
  return types.findIndex((type) => type.name === name);
}

// Whether the summary names any of the application's own lines or work.
export function hasAnswer({ summary }) {
  return Boolean(summary?.hasAnswer);
}

// Returns the ids of the label sets that have a value in some metric.
function sampledLabelSets(sides) {
  const sampled = ({ labelSet, values }) => labelSet.filter((_, sample) => values.some((column) => column[sample]));
  return [...new Set(sides.flatMap(sampled))];
}

function collectLabelValues(labelSets) {
  const values = new Map();
  for (const labels of labelSets) {
    for (const [key, value] of labels) {
      if (!values.has(key)) values.set(key, new Set());
      values.get(key).add(value);
    }
  }
  return values;
}
