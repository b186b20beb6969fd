import { showLine } from "../model/changes.js";
import { byId, element, fill } from "./dom.js";
import { formatChange, formatShare } from "./format.js";
import { sourceListing } from "./source_listing.js";

const HOTTEST_LINES = 10;

// The hottest lines and files, beside the listing of one file.
export class SourceView {
  #scene;
  #update;
  #shown = {};
  #box = byId("source");

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
  }

  render() {
    const shown = this.#shown;
    if (this.#box.hidden) {
      this.#shown = {};
      return;
    }
    const { lineRows, search, state } = this.#scene;
    const moved = state.file !== shown.file || state.line !== shown.line;
    if (!moved && lineRows === shown.lineRows && search === shown.search) return;
    this.#shown = { lineRows, search, file: state.file, line: state.line };

    const place = this.#place;
    this.#renderLists(place);
    if (!place) {
      fill(byId("code"), [element("p", { className: "notice" }, "These samples have no source lines.")]);
      return;
    }
    const rows = lineRows.filter(({ file }) => file === place.file);
    fill(byId("code"), sourceListing(this.#scene, place, rows));
    if (!moved) return;
    byId("code").scrollTo(0, 0);
    byId("code").querySelector(".selected")?.scrollIntoView({ block: "center" });
  }

  get #place() {
    const { dataset, state } = this.#scene;
    const file = dataset.files.find(({ path }) => path === state.file);
    if (!file) return this.#scene.selectedLine ?? this.#scene.lineRows[0];
    return { file, number: state.line || this.#scene.lineRows.find((row) => row.file === file)?.number };
  }

  #renderLists(place) {
    const { lineRows, fileRows, search } = this.#scene;
    const isFound = ({ methods }) => !search || methods.some(({ id }) => search.found[id]);
    const lines = lineRows.filter((row) => isFound(row) && (search || row.self !== row.selfBefore));
    const lineButton = (row) => {
      const isCurrent = row.file === place.file && row.number === place.number;
      return this.#button(row, row, `${row.file.name}:${row.number}`, isCurrent);
    };
    const fileButton = (row) => this.#button(row, row.lines.find(isFound), row.file.name, row.file === place.file);
    byId("lines-title").textContent = this.#scene.dataset.baseline ? "Lines that changed most" : "Hottest lines";
    fill(byId("lines"), lines.slice(0, HOTTEST_LINES).map(lineButton));
    fill(byId("files"), fileRows.filter((row) => row.lines.some(isFound)).map(fileButton));
  }

  #button({ self, selfBefore }, line, name, isCurrent) {
    const { before, after, unit } = this.#scene.selection;
    const figure = before ? formatChange(self - selfBefore, unit) : formatShare(self, after.total[0]);
    const onclick = () => this.#update({ ...showLine(line), selected: line.methods[0].key });
    const button = element(
      "button",
      { value: name, title: line.file.path, onclick },
      element("span", { className: "share" }, figure),
      element("span", { className: "clipped" }, element("bdi", {}, name)),
    );
    button.setAttribute("aria-current", isCurrent);
    return button;
  }
}
