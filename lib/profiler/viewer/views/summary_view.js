import { followLink, leadsToSamples } from "../model/finding.js";
import { byId, element, fill, meterCell } from "./dom.js";
import { formatShare, formatValue, metricTitle } from "./format.js";

// Only this many rows show at first, because the top rows of a table matter most.
const BRIEF_ROWS = 5;
const HEADLINE_TYPES = ["cpu", "alloc_objects", "alloc_space", "inuse_space", "retained_space"];

// The first screen of the text report, with links into the other views. Formats::Html::Summary computed it for the
// whole profile, so the page's filters do not apply.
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
    const sections = dataset.summary.sections.flatMap((table) => this.#section(table));
    const nothing = search ? "Nothing in the summary matches the search." : "This profile has nothing to sum up.";
    fill(this.#box, [
      element("p", { className: "headline" }, ...headline(dataset)),
      ...dataset.summary.notes.map((note) => element("p", { className: "warning" }, note)),
      ...dataset.summary.remarks.map((remark) => element("p", { className: "muted" }, remark)),
      ...(sections.length > 0 ? sections : [element("p", { className: "notice" }, nothing)]),
    ]);
  }

  #section({ id, title, columns, rows: cells }) {
    const { search, state } = this.#scene;
    const rows = cells
      .map((row, at) => element("tr", {}, ...row.map((cell, i) => this.#cell(columns[i], cell, `${id} ${at} ${i}`))))
      .filter((row) => !search || [...row.querySelectorAll(".name")].some((cell) => search.matches(cell.textContent)));
    if (rows.length === 0) return [];
    const isExpanded = state.expanded.includes(id);
    const expanded = isExpanded ? state.expanded.filter((other) => other !== id) : [...state.expanded, id];
    const onclick = () => this.#update({ expanded }, { minor: true });
    const more = isExpanded ? "Show fewer" : `Show ${rows.length - BRIEF_ROWS} more`;
    const headings = columns.map(({ title, kind, total }) =>
      element("th", { className: kind === "text" ? "" : "number" }, total ? `${title} (${total})` : title),
    );
    const table = element(
      "table",
      {},
      element("thead", {}, element("tr", {}, ...headings)),
      element("tbody", {}, ...(isExpanded ? rows : rows.slice(0, BRIEF_ROWS))),
    );
    const toggle = rows.length > BRIEF_ROWS && element("button", { className: "link", value: id, onclick }, more);
    return [element("section", { id: `summary-${id}` }, element("h2", {}, title), table, toggle)];
  }

  // Report::Column describes the columns and cells.
  #cell({ title, kind }, cell, value) {
    const onclick = () => this.#update(followLink(this.#scene, cell.link));
    const isLink = cell.text && cell.link && leadsToSamples(this.#scene.dataset, cell.link);
    const button = isLink && element("button", { className: "link", value, onclick }, cell.text);
    const node = kind === "text" ? textCell(cell, button) : numberCell(kind, cell, button);
    node.dataset.title = title;
    return node;
  }
}

function textCell({ text, look }, button) {
  if (look === "red") return element("td", {}, text && element("span", { className: "badge" }, text));
  return element("td", { className: "name" }, button || text);
}

function numberCell(kind, { text, share }, button) {
  const shown = button || (text !== "-" && text);
  if (share === undefined) return element("td", { className: "number" }, shown);
  return meterCell(share, shown, kind === "share" && element("span", { className: "share" }, formatShare(share, 1)));
}

function headline({ types, samples, summary }) {
  if (summary.headline) return summary.headline.map((text) => element("strong", {}, text));
  return types.flatMap((type, index) => {
    if (!HEADLINE_TYPES.includes(type.name)) return [];
    const total = samples.values[index].reduce((sum, value) => sum + value, 0);
    return element("span", {}, element("strong", {}, formatValue(total, type.unit)), ` ${metricTitle(type)}`);
  });
}
