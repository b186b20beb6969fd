import { showView } from "../model/changes.js";
import { byId, changeCell, colorKey, element, fill, meterCell } from "./dom.js";
import { formatChange, formatLocation, formatShare, formatValue } from "./format.js";

const ROWS_PER_PAGE = 200;

function weightColumn(title, sortKey, wholeOf = (selection) => selection.after.total[0]) {
  const cell = (row, selection) => {
    const [value, whole] = [sortKey(row), wholeOf(selection)];
    const share = element("span", { className: "share" }, formatShare(value, whole));
    return meterCell(value / whole, formatValue(value, selection.unit), share);
  };
  return { title, sortKey, cell, numeric: true };
}

function changeColumn(title, sortKey) {
  const cell = (row, { unit, before, after }) => {
    const change = sortKey(row);
    return changeCell(change / Math.max(before.total[0], after.total[0]), formatChange(change, unit));
  };
  return { title, sortKey, cell, numeric: true };
}

const NAME_COLUMNS = [
  {
    title: "Method",
    sortKey: ({ method }) => method.name,
    cell: ({ method }) => {
      const name = element("button", { value: method.key }, colorKey(method.origin), method.title);
      return element("td", { className: "name" }, name);
    },
  },
  {
    title: "Location",
    sortKey: ({ method }) => formatLocation(method),
    cell: ({ method }) =>
      element("td", { className: "location muted", title: method.file?.path ?? "" }, formatLocation(method)),
  },
];
const SELF_COLUMN = weightColumn("Self", (row) => row.self);
const TOTAL_COLUMN = weightColumn("Total", (row) => row.total);
const PLAIN_COLUMNS = [SELF_COLUMN, TOTAL_COLUMN, ...NAME_COLUMNS];
const DIFF_COLUMNS = [
  changeColumn("Self change", (row) => row.self - row.selfBefore),
  changeColumn("Total change", (row) => row.total - row.totalBefore),
  ...PLAIN_COLUMNS,
];

export class MethodTable {
  #scene;
  #update;
  #limit = ROWS_PER_PAGE;
  // The state that was last drawn.
  #shown = null;
  #box = byId("methods");

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
    byId("more-methods").addEventListener("click", () => {
      this.#limit += ROWS_PER_PAGE;
      this.render();
    });
  }

  render() {
    const { state } = this.#scene;
    const before = this.#shown;
    this.#shown = this.#box.hidden ? null : state;
    if (this.#box.hidden) return;
    const { selection } = this.#scene;
    const isReordered = before && (before.sort !== state.sort || before.search !== state.search);
    const reveals = !isReordered && before?.selected !== state.selected;
    const columns = selection.before ? DIFF_COLUMNS : PLAIN_COLUMNS;
    const chosen = columns.find(({ title }) => [title, `-${title}`].includes(state.sort));
    const sort = { column: chosen ?? columns[0], descending: !chosen || state.sort.startsWith("-") };
    const rows = this.#sortedRows(sort);
    if (reveals) this.#limit = Math.max(this.#limit, rows.findIndex(({ method }) => method.key === state.selected) + 1);
    fill(this.#box.querySelector("thead"), [element("tr", {}, ...columns.map((one) => this.#heading(one, sort)))]);
    const shown = rows.slice(0, this.#limit).map((row) => this.#row(row, columns));
    fill(this.#box.querySelector("tbody"), shown);
    byId("more-methods").hidden = rows.length <= this.#limit;
    if (isReordered) this.#box.scrollTop = 0;
    if (reveals) this.#box.querySelector(".selected")?.scrollIntoView({ block: "nearest" });
  }

  #sortedRows({ column: { sortKey, numeric }, descending }) {
    const compare = numeric ? (a, b) => a - b : new Intl.Collator().compare;
    return this.#scene.foundMethods.toSorted(
      (a, b) => (descending ? -1 : 1) * compare(sortKey(a), sortKey(b)) || b.total - a.total,
    );
  }

  #heading(column, sort) {
    const current = column === sort.column;
    const descending = current ? !sort.descending : Boolean(column.numeric);
    const onclick = () => this.#update({ sort: `${descending ? "-" : ""}${column.title}` });
    const button = element("button", { value: column.title, onclick }, column.title);
    const heading = element("th", { className: column.numeric ? "number" : "" }, button);
    if (current) heading.setAttribute("aria-sort", sort.descending ? "descending" : "ascending");
    return heading;
  }

  // A first click selects the method, a second opens its source.
  #row(row, columns) {
    const selected = row.method.key === this.#scene.state.selected;
    const select = () => this.#update({ selected: row.method.key, cursor: [] }, { minor: true });
    const onclick = selected ? () => this.#update(showView(this.#scene, "source")) : select;
    const cells = columns.map((column) => column.cell(row, this.#scene.selection));
    return element("tr", { className: selected ? "selected" : "", onclick }, ...cells);
  }
}
