import { byId, element, fill } from "./dom.js";
import { formatCount, formatTime, formatValue, metricTitle } from "./format.js";
import { summaryTables } from "./summary_tables.js";

// The first few rows of a table are the answer.
const BRIEF_ROWS = 5;
const HEADLINE_TYPES = ["cpu", "alloc_objects", "inuse_space"];

// The first screen of the text report, with links into the other views. Formats::Html::Summary worked it out for the
// whole profile, so no filter applies.
export class SummaryView {
  #scene;
  #update;
  #shown = {};
  #box = byId("summary");

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
  }

  render() {
    const { dataset, search, state } = this.#scene;
    const shown = { dataset, search, expanded: state.expanded };
    if (this.#box.hidden || Object.keys(shown).every((key) => shown[key] === this.#shown[key])) return;
    this.#shown = shown;
    const sections = summaryTables(dataset).flatMap((table) => this.#section(table));
    const nothing = search ? "Nothing in the summary matches the search." : "This profile has nothing to sum up.";
    fill(this.#box, [
      element("p", { className: "headline" }, ...headline(dataset)),
      ...dataset.summary.notes.map((note) => element("p", { className: "warning" }, note)),
      ...(sections.length > 0 ? sections : [element("p", { className: "notice" }, nothing)]),
    ]);
  }

  #section({ id, title, entries, columns }) {
    const { search, state } = this.#scene;
    const rows = entries
      .map((entry, index) => element("tr", {}, ...columns.map((column) => this.#cell(column, entry, `${id} ${index}`))))
      .filter((row) => !search || [...row.querySelectorAll(".name")].some((cell) => search.matches(cell.textContent)));
    if (rows.length === 0) return [];
    const isExpanded = state.expanded.includes(id);
    const expanded = isExpanded ? state.expanded.filter((other) => other !== id) : [...state.expanded, id];
    const onclick = () => this.#update({ expanded }, { minor: true });
    const more = isExpanded ? "Show fewer" : `Show ${rows.length - BRIEF_ROWS} more`;
    const headings = columns.map(({ title, text }) => element("th", { className: text ? "" : "number" }, title));
    const table = element(
      "table",
      {},
      element("thead", {}, element("tr", {}, ...headings)),
      element("tbody", {}, ...(isExpanded ? rows : rows.slice(0, BRIEF_ROWS))),
    );
    const toggle = rows.length > BRIEF_ROWS && element("button", { className: "link", value: id, onclick }, more);
    return [element("section", { id: `summary-${id}` }, element("h2", {}, title), table, toggle)];
  }

  // A column has a `cell`, or else a `text` and perhaps a `link`: the change of state that a click on it makes.
  #cell({ title, cell, text, link }, entry, rowId) {
    const [words, change] = [text?.(entry), link?.(entry)];
    const onclick = () => this.#update(change);
    const button = words && change && element("button", { className: "link", value: rowId + title, onclick }, words);
    const node = cell?.(entry) ?? element("td", { className: "name" }, button || words);
    node.dataset.title = title;
    return node;
  }
}

function headline({ types, samples, summary: { idle } }) {
  const totals = types.flatMap((type, index) => {
    if (!HEADLINE_TYPES.includes(type.name)) return [];
    const total = samples.values[index].reduce((sum, value) => sum + value, 0);
    return element("span", {}, element("strong", {}, formatValue(total, type.unit)), ` ${metricTitle(type)}`);
  });
  const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
  const waits = [
    idle?.threads && `${formatTime(idle.wall_ns)} in ${plural(idle.threads, "thread")}`,
    idle?.fiber_wait_ns && plural(Math.max(idle.fibers, 1), "fiber"),
  ].filter(Boolean);
  const note = `Left out as waiting for work: ${waits.join(", and ")}`;
  return [...totals, waits.length > 0 && element("span", { className: "muted" }, note)];
}
