// The data that Formats::Html::Payload wrote, indexed for the views. Nothing here depends on the user's choices.

// The value of this label is the title of the thread, as Formats::Html::LabelSets wrote it.
export const THREAD = "thread id";
export const STATE = "state";
// Each value of the state label with its colour in the theme, from the bottom of a timeline track to its top.
export const STATES = {
  running: "running",
  gc: "gc",
  "waiting for cpu": "cpu-wait",
  "waiting for gvl": "gvl",
  blocked: "blocked",
};
export const NANOSECONDS = { nanoseconds: 1, microseconds: 1e3, milliseconds: 1e6, seconds: 1e9 };

export function openDataset(data) {
  const methods = data.methods.map(([name, file, line, origin], id) => ({
    id,
    name,
    line,
    origin,
    file: data.files[file],
    // Ids change from one live update to the next; keys do not.
    key: `${name}\n${data.files[file]?.path}`,
  }));
  const labelSets = data.labelSets.map((pairs) => new Map(pairs));
  return {
    ...data,
    methods,
    labelSets,
    methodsByKey: new Map(methods.map((method) => [method.key, method])),
    stackMethod: Int32Array.from(data.stacks.frame, (frame) => data.frames.method[frame] ?? -1),
    origins: new Set(methods.map((method) => method.origin)),
    labelValues: collectLabelValues(labelSets),
  };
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
