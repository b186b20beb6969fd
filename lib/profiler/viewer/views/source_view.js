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
    const { lineRows, place } = this.#scene;
    const moved = place?.file.path !== shown.path || place?.number !== shown.number;
    if (!moved && lineRows === shown.lineRows) return;
    this.#shown = { lineRows, path: place?.file.path, number: place?.number };

    this.#renderLists(place);
    const remark = this.#scene.dataset.summary.linesRemark;
    if (!place) {
      fill(byId("code"), [element("p", { className: "notice" }, remark ?? "These samples have no source lines.")]);
      return;
    }
    const rows = lineRows.filter(({ file }) => file === place.file);
    const warnings = remark ? [element("p", { className: "warning" }, remark)] : [];
    fill(byId("code"), [...warnings, ...sourceListing(this.#scene, place, rows)]);
    if (!moved) return;
    byId("code").scrollTo(0, 0);
    byId("code").querySelector(".selected").scrollIntoView({ block: "center" });
  }

  #renderLists(place) {
    const { foundLines, foundFiles, search, dataset } = this.#scene;
    const lines = foundLines.filter((row) => search || row.self !== row.selfBefore).slice(0, HOTTEST_LINES);
    const lineButton = (row) => this.#button(row, row, `${row.file.name}:${row.number}`, row === place);
    const fileButton = (row) => this.#button(row, row.lines[0], row.file.name, row.file === place.file);
    byId("lines-title").textContent = dataset.baseline ? "Lines that changed most" : "Hottest lines";
    fill(byId("lines"), lines.map(lineButton));
    fill(byId("files"), foundFiles.map(fileButton));
  }

  #button({ self, selfBefore }, line, name, isCurrent) {
    const { before, after, unit } = this.#scene.selection;
    const figure = before ? formatChange(self - selfBefore, unit) : formatShare(self, after.total[0]);
    const onclick = () => this.#update({ ...showLine(line), selected: line.methods[0].key, cursor: [] });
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
