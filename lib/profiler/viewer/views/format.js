import { NANOSECONDS } from "../model/dataset.js";

const TIME_STEPS = { s: 1e9, ms: 1e6, µs: 1e3, ns: 1 };
const BYTE_STEPS = { GiB: 2 ** 30, MiB: 2 ** 20, KiB: 2 ** 10, B: 1 };
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const WHOLE_NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

const METRIC_TITLES = new Map([
  ["samples", "Samples"],
  ["cpu", "CPU"],
  ["wall", "Wall"],
  ["delay", "Delay"],
  ["queries", "Queries"],
  ["fiber_wait", "Fiber wait"],
  ["alloc_objects", "Allocations"],
  ["alloc_space", "Allocated bytes"],
  ["inuse_objects", "Heap objects"],
  ["retained_objects", "Retained objects"],
  ["retained_space", "Retained size"],
  ["inuse_space", "Heap bytes"],
  ["peak_space", "Peak bytes"],
  ["rss_growth", "RSS growth"],
]);

export const ORIGIN_TITLES = {
  app: "App",
  gem: "Gems",
  stdlib: "Standard library",
  c: "C methods",
  native: "Native",
};

export function metricTitle({ name }) {
  return METRIC_TITLES.get(name) ?? name;
}

export function formatValue(value, unit) {
  if (Object.hasOwn(NANOSECONDS, unit)) return formatTime(value * NANOSECONDS[unit]);
  if (unit === "bytes") return formatBytes(value);
  return unit === "count" || !unit ? WHOLE_NUMBER.format(value) : `${WHOLE_NUMBER.format(value)} ${unit}`;
}

export function formatCount(count) {
  return (count < 100 ? THREE_DIGITS : WHOLE_NUMBER).format(count);
}

export function formatBytes(bytes) {
  return inSteps(bytes, BYTE_STEPS);
}

export function formatTime(nanoseconds) {
  return inSteps(nanoseconds, TIME_STEPS);
}

function inSteps(value, steps) {
  const step = Object.entries(steps).find(([, size]) => Math.abs(value) >= size);
  if (!step) return "0";
  const scaled = value / step[1];
  return `${(Math.abs(scaled) < 1000 ? THREE_DIGITS : WHOLE_NUMBER).format(scaled)} ${step[0]}`;
}

// Formats a moment on the timeline, with enough digits to tell it from one that is `resolution` nanoseconds away.
export function formatMoment(nanoseconds, resolution) {
  const digits = Math.min(9, Math.max(0, Math.ceil(9 - Math.log10(resolution))));
  return `${(nanoseconds / 1e9).toFixed(digits).replace(/^-(?=[0.]+$)/, "")} s`;
}

export function formatShare(value, whole) {
  return whole ? `${((100 * value) / whole).toFixed(1)}%` : "–";
}

export function formatChange(change, unit) {
  const size = formatValue(Math.abs(change), unit);
  if (size === formatValue(0, unit)) return size;
  return `${change > 0 ? "+" : "−"}${size}`;
}

// Returns "20 ms (40.0%)", or in a diff "10 ms → 20 ms (+10 ms)".
export function formatWeight({ unit, after: weights, before: baseline }, after, before) {
  if (!baseline) return `${formatValue(after, unit)} (${formatShare(after, weights.total[0])})`;
  return `${formatValue(before, unit)} → ${formatValue(after, unit)} (${formatChange(after - before, unit)})`;
}

export function formatLocation({ file, line }) {
  if (!file) return "";
  return line > 0 ? `${file.name}:${line}` : file.name;
}

// Replaces the path in "path:line" with the file's short name.
export function formatPlace({ files }, place) {
  const file = files.find(({ path }) => place.startsWith(`${path}:`));
  return file ? file.name + place.slice(file.path.length) : place;
}

// The top row of a flame graph names the frame that was zoomed to before the graph was inverted.
export function nodeTitle({ method, scope }) {
  if (method) return method.title;
  if (!scope.parent) return "all";
  if (!scope.tree.inverted) return `all inside ${scope.method.title}`;
  const [leaf, ...callers] = scope.lineage.slice(1).map((node) => node.method.title);
  return `all that ends in ${leaf}${callers.length > 0 ? `, from ${callers.at(-1)}` : ""}`;
}
