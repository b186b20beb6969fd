// What the summary's tables hold, and where their links lead. The entries are those of `profiler report --json`.

import { showOnly } from "../model/changes.js";
import { FIBER_WAIT, STATE } from "../model/dataset.js";
import { element, meterCell } from "./dom.js";
import { formatCount, formatShare, formatTime, formatValue, metricTitle } from "./format.js";

const ENDPOINT = "trace endpoint";
const SPLIT_TITLES = {
  cpu_ns: "CPU",
  gc_ns: "GC",
  gvl_wait_ns: "GVL wait",
  cpu_wait_ns: "CPU wait",
  blocked_ns: "Blocked",
};
// A line with less than this is no answer, as in Report::FirstScreen.
const LEAST_SHARE = 0.005;

// Each is { id, title, entries, columns }.
export function summaryTables(dataset) {
  const names = new Map(dataset.files.map(({ path, name }) => [path, name]));
  const placeOf = ({ file, line }) => file && `${names.get(file) ?? file}${line > 0 ? `:${line}` : ""}`;
  const clock = dataset.types.some(({ name }) => name === "wall") ? "wall" : "cpu";
  const context = { ...dataset, ...dataset.summary, names, placeOf, clock };
  return [leakTable, lineTables, requestTables, queryTable, testTables, placeTables].flatMap((tables) =>
    tables(context),
  );
}

function lineTables({ application, placeOf, durationNs, types }) {
  const table = (id, subject, metric, filters, figures) => ({
    id,
    title: `Your code, by ${subject}`,
    entries: application[id].filter(({ share }) => id === "fiber_waiting" || share >= LEAST_SHARE),
    columns: [
      ...figures,
      whereColumn(placeOf, () => ({ metric, filters })),
      { title: "Method", text: ({ name }) => name },
      { title: "Mostly in", text: (line) => line.call && `${line.call} (${formatShare(line.call_value, line.value)})` },
    ],
  });
  // Shares say little about fibers: parked connections can outnumber everything else by thousands.
  const crowd = [timeColumn("Wall", ({ value }) => value), countColumn("At once", ({ value }) => value / durationNs)];
  const cpu = types.some(({ name }) => name === "cpu") ? "cpu" : "wall";
  return [
    table("cpu", "CPU time", cpu, [], [shareColumn("CPU", "nanoseconds")]),
    table("waiting", "waiting", "wall", [[STATE, "blocked"]], [shareColumn("Wall", "nanoseconds")]),
    table("fiber_waiting", "waiting in fibers", "wall", [[STATE, FIBER_WAIT]], crowd),
    table("allocations", "allocations", "alloc_objects", [], [shareColumn("Allocations", "count")]),
  ];
}

function requestTables({ requests, slowest_requests: slowest, placeOf, clock }) {
  const ofEndpoint = ({ endpoint }) => ({ metric: clock, filters: [[ENDPOINT, `${endpoint}`]] });
  const ofRequest = ({ endpoint, duration_ns }) => ({
    metric: clock,
    filters: Object.entries({ [ENDPOINT]: `${endpoint}`, "slow request duration_ns": `${duration_ns}` }),
  });
  const endpointColumn = (choose) => flameColumn("Endpoint", ({ endpoint }) => `${endpoint}`, choose);
  return [
    {
      id: "requests",
      title: "Requests and jobs: the mean, and what it is made of",
      entries: requests,
      columns: [
        countColumn("Count", ({ count }) => count),
        timeColumn("p50", ({ p50_ns }) => p50_ns),
        timeColumn("p99", ({ p99_ns }) => p99_ns),
        timeColumn("Mean", ({ mean_ns }) => mean_ns),
        ...splitColumns(requests, ({ mean }) => mean),
        ...(requests.some(({ queries }) => queries) ? [countColumn("Queries", ({ queries }) => queries)] : []),
        endpointColumn(ofEndpoint),
      ],
    },
    {
      id: "slowest",
      title: "Slowest requests",
      entries: slowest,
      columns: [
        timeColumn("Took", ({ duration_ns }) => duration_ns),
        ...splitColumns(slowest, ({ split }) => split),
        endpointColumn(ofRequest),
        causeColumn(placeOf, ofRequest),
      ],
    },
  ];
}

function queryTable({ queries, placeOf, clock }) {
  const ofStatement = ({ statement }) => ({ metric: clock, filters: [["statement", statement]] });
  const warning = ({ n_plus_one }) => element("td", {}, n_plus_one && element("span", { className: "badge" }, "N+1"));
  return {
    id: "queries",
    title: "Queries",
    entries: queries,
    columns: [
      countColumn("Count", ({ count }) => count),
      countColumn("Per request", ({ per_request }) => per_request),
      timeColumn("Time", ({ time_ns }) => time_ns),
      { title: "", cell: warning },
      whereColumn(placeOf, ofStatement),
      flameColumn("Statement", ({ statement }) => statement, ofStatement),
    ],
  };
}

function testTables({ tests, shared_by_tests: shared, placeOf, clock }) {
  const ofTest = ({ name, file }) => ({
    metric: clock,
    filters: [["test", name], ...(file ? [["test file", file]] : [])],
  });
  return [
    {
      id: "tests",
      title: "Slowest tests",
      entries: tests,
      columns: [
        timeColumn("Wall", ({ wall_ns }) => wall_ns),
        timeColumn("CPU", ({ cpu_ns }) => cpu_ns),
        flameColumn("Test", ({ name }) => name, ofTest),
        { title: "File", text: ({ file }) => file },
        causeColumn(placeOf, ofTest),
      ],
    },
    {
      id: "shared",
      title: "Shared by tests, with what it calls",
      entries: shared,
      columns: [
        shareColumn("Time", "nanoseconds"),
        countColumn("Tests", ({ tests }) => tests),
        { title: "Method", text: ({ name }) => name },
        whereColumn(placeOf, () => ({ metric: clock })),
      ],
    },
  ];
}

function leakTable({ leaks, placeOf }) {
  const sizes = { first: "First", last: "Last", growth: "Growth", growth_per_minute: "A minute" };
  return {
    id: "leaks",
    title: "Live heap that keeps growing",
    entries: leaks,
    columns: [
      ...Object.entries(sizes).map(([key, title]) => numberColumn(title, (line) => formatValue(line[key], "bytes"))),
      numberColumn("Rose", ({ rises, steps }) => `${rises} of ${steps}`),
      whereColumn(placeOf, () => ({ metric: "inuse_space" })),
      { title: "Method", text: ({ name }) => name },
    ],
  };
}

// An entry has `self` and `total`, each with a value for every one of the `metrics`.
function placeTables({ places: { metrics, gems, files }, names }) {
  const columns = [
    ...metrics.map((metric, at) => ({
      title: metricTitle(metric),
      cell: ({ self }) => shareCell(self[at], self[at] / metric.whole, metric.unit),
    })),
    ...metrics.map((metric, at) =>
      numberColumn(`${metricTitle(metric)} total`, ({ total }) => formatValue(total[at], metric.unit)),
    ),
  ];
  const metric = metrics[0]?.name ?? "";
  const gemLink = ({ name }) => !name.startsWith("(") && showOnly({ view: "methods", metric, search: `${name}-` });
  const fileLink = ({ name }) => names.has(name) && showOnly({ view: "source", metric, file: name });
  return [
    ["gems", "gem", gems, { title: "Gem", text: ({ name }) => name, link: gemLink }],
    ["files", "file", files, { title: "File", text: ({ name }) => names.get(name) ?? name, link: fileLink }],
  ].map(([id, noun, entries, nameColumn]) => ({
    id,
    title: `By ${noun}: a total includes what it calls or loads`,
    entries: entries.length > 1 ? entries : [],
    columns: [...columns, nameColumn],
  }));
}

function numberColumn(title, textOf) {
  return { title, cell: (entry) => element("td", { className: "number" }, textOf(entry)) };
}

function timeColumn(title, nanosecondsOf) {
  return numberColumn(title, (entry) => (nanosecondsOf(entry) ? formatTime(nanosecondsOf(entry)) : ""));
}

function countColumn(title, countOf) {
  return numberColumn(title, (entry) => (Number.isFinite(countOf(entry)) ? formatCount(countOf(entry)) : ""));
}

function shareColumn(title, unit) {
  return { title, cell: ({ value, share }) => shareCell(value, share, unit) };
}

function shareCell(value, share, unit) {
  return meterCell(
    share,
    formatValue(value, unit),
    element("span", { className: "share" }, formatShare(share || 0, 1)),
  );
}

function splitColumns(entries, splitOf) {
  const parts = Object.entries(SPLIT_TITLES).filter(([part]) => entries.some((entry) => splitOf(entry)[part]));
  return parts.map(([part, title]) => ({
    title,
    cell(entry) {
      const split = splitOf(entry);
      const whole = Object.values(split).reduce((sum, time) => sum + time, 0);
      return meterCell(split[part] / whole, split[part] ? formatTime(split[part]) : "");
    },
  }));
}

// In these three, `choose(entry)` gives the metric and the filters that leave the entry's samples.
function flameColumn(title, text, choose) {
  return { title, text, link: (entry) => showOnly({ view: "flame", ...choose(entry) }) };
}

function whereColumn(placeOf, choose) {
  return { title: "Where", text: placeOf, link: (entry) => sourceLink(entry, choose(entry)) };
}

function causeColumn(placeOf, choose) {
  return {
    title: "Mostly at",
    text: ({ lines: [line] }) => line && `${placeOf(line)} (${formatTime(line.value)})`,
    link: (entry) => entry.lines[0] && sourceLink(entry.lines[0], choose(entry)),
  };
}

function sourceLink({ file, line }, choice) {
  return showOnly({ view: "source", file, line, ...choice });
}
