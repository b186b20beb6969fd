import { tallyFiles, tallyLines } from "../model/tally.js";
import { byId, element, fill, meterCell } from "./dom.js";
import { formatShare, formatValue } from "./format.js";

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
    const { selection, state } = this.#scene;
    if (this.#box.hidden || (selection === this.#shown.selection && state.place === this.#shown.place)) return;
    // Until the user picks a file, stay with the one in sight: a live update may bring a hotter one.
    const path = state.place?.path ?? this.#shown.path;
    const rows = tallyFiles(selection)
      .filter(({ file, total }) => file.lines && (total || file.path === path))
      .sort((a, b) => b.self - a.self || b.total - a.total);
    const file = (rows.find((row) => row.file.path === path) ?? rows[0])?.file;
    const buttons = rows.map((row) => this.#fileButton(row, row.file === file));
    fill(byId("files"), buttons);
    if (file) this.#showFile(file, file.path !== this.#shown.path || state.place !== this.#shown.place);
    else fill(byId("code"), [element("p", { className: "notice" }, "No Ruby source was found for these samples.")]);
    this.#shown = { selection, place: state.place, path: file?.path };
  }

  #fileButton({ file, self }, current) {
    const share = element("span", { className: "share" }, formatShare(self, this.#scene.selection.after.total[0]));
    const name = element("span", { className: "clipped" }, element("bdi", {}, file.name));
    const onclick = () => this.#update({ place: { path: file.path } });
    const button = element("button", { value: file.path, title: file.path, onclick }, share, name);
    button.setAttribute("aria-current", current);
    return button;
  }

  #showFile(file, jump) {
    const { selection } = this.#scene;
    const weights = tallyLines(selection, file);
    const heaviest = weights.total.subarray(1).reduce((a, b) => Math.max(a, b), 0);
    const cell = (value) => (value ? meterCell(value / heaviest, formatValue(value, selection.unit)) : element("td"));
    const rows = file.lines.map((text, index) =>
      element(
        "tr",
        { className: weights.total[index + 1] ? "sampled" : "" },
        cell(weights.self[index + 1]),
        cell(weights.total[index + 1]),
        element("td", { className: "number muted" }, `${index + 1}`),
        element("td", { className: "text" }, text),
      ),
    );
    const headings = ["Self", "Total", "Line"].map((title) => element("th", { className: "number" }, title));
    const head = element("thead", {}, element("tr", {}, ...headings, element("th", {}, file.name)));
    const body = element("tbody");
    fill(body, rows);
    fill(byId("code"), [element("table", {}, head, body)]);
    const hottest = rows[this.#hottestLine(file, weights) - 1];
    hottest?.classList.add("selected");
    if (jump) hottest?.scrollIntoView({ block: "center" });
  }

  // Of the method that the user came from, or else of the whole file.
  #hottestLine(file, { self, total }) {
    const { dataset, state } = this.#scene;
    const method = dataset.methodsByKey.get(state.place?.method);
    const lines = dataset.frames.line.filter((line, frame) => {
      const owner = dataset.methods[dataset.frames.method[frame]];
      return owner.file === file && (!method || owner === method) && line > 0 && line <= file.lines.length;
    });
    const [first, second] = method ? [total, self] : [self, total];
    return lines.sort((a, b) => first[b] - first[a] || second[b] - second[a])[0];
  }
}
