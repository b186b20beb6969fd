import { buildCallTree } from "./call_tree.js";
import { FIBER_WAIT, hasAnswer, STATE, THREAD, THREAD_NAME, typeIndex } from "./dataset.js";
import { findLine, indexLines, linesOfMethod, tallyFiles, tallyLines, tallyMarkedLines } from "./lines.js";
import { keepFound, markedMethods } from "./matches.js";
import { explainingMetric } from "./metric.js";
import { searchDataset } from "./search.js";
import { selectSamples } from "./selection.js";
import { acceptedLabelSets, sampleShares, sumByLabels } from "./shares.js";
import { byTotal, hasWeight, tallyMethods } from "./tally.js";
import { buildTracks } from "./tracks.js";

// Everything that the views draw: the data, the state, and what follows from them. Each part is computed when a view
// asks for it, and cached until one of its inputs changes.
export class Scene {
  #cache = new Map();
  // The status of a live page's updates, as { status, note }.
  connection = null;

  constructor(dataset, state, systemTheme) {
    this.dataset = dataset;
    this.state = state;
    this.systemTheme = systemTheme;
  }

  // Returns the scene that a change of state would lead to.
  after(change) {
    const scene = new Scene(this.dataset, { ...this.state, view: this.view, ...change }, this.systemTheme);
    scene.#cache = new Map(this.#cache);
    return scene;
  }

  get theme() {
    return this.state.theme || this.systemTheme;
  }

  // The page opens on the summary if that has an answer, unless the command line asked for a metric.
  get view() {
    const { dataset, state } = this;
    return state.view || (hasAnswer(dataset) && !dataset.metric ? "summary" : "flame");
  }

  get picksThread() {
    return this.state.filters.some(([key]) => key === THREAD || key === THREAD_NAME);
  }

  // Whether idle time and boot can be left out. They cannot if one thread is picked, or for a metric such as the heap.
  get folds() {
    return !this.picksThread && Boolean(this.type?.folds);
  }

  get range() {
    return this.dataset.timeline ? this.state.range : null;
  }

  get accepted() {
    return this.#remember("accepted", [this.dataset, this.state.filters, this.state.noFibers], acceptedLabelSets);
  }

  get shares() {
    return this.#sharesWhere(this.folds);
  }

  // An index into the dataset's types: the one chosen in the page, or else on the command line.
  get metric() {
    const { dataset, state } = this;
    const chosen = [state.metric, dataset.metric].map((name) => typeIndex(dataset, name)).find((index) => index >= 0);
    return chosen ?? this.#remember("metric", [dataset, this.#sharesWhere(!this.picksThread)], explainingMetric);
  }

  get type() {
    return this.dataset.types[this.metric];
  }

  // The metrics to offer. Every profile has types such as `delay`, even if no sample has a value for them.
  get types() {
    return this.dataset.types.filter((type) => type === this.type || this.dataset.sampledTypes.has(type));
  }

  // The samples that pass the filters.
  get selection() {
    const { hidden, normalize } = this.state;
    return this.#remember("selection", [this.dataset, this.shares, this.metric, hidden, normalize], selectSamples);
  }

  get search() {
    return this.#remember("search", [this.dataset, this.state.search], searchDataset);
  }

  // The samples of the selection that match the search, or all of them if there is no search.
  get found() {
    return this.#remember("found", [this.selection, this.search], keepFound);
  }

  // The samples that the current view draws. The flame graph draws them all, and only highlights the matches.
  get shown() {
    return this.view === "flame" ? this.selection : this.found;
  }

  get isEmpty() {
    const { after, before } = this.shown;
    return [after, before].every((weights) => !weights?.self.some((value, stack) => stack > 0 && value !== 0));
  }

  // The part of the selection's total in which fibers wait.
  get fiberWaits() {
    return this.#remember("fiberWaits", [this.dataset, this.shares, this.metric], (dataset, shares, metric) =>
      sumByLabels(dataset, dataset.samples, shares.after, metric, (labels) => labels.get(STATE) === FIBER_WAIT),
    );
  }

  // The names of the state's fields for the zoom of the current tree, and of the opposite one.
  get zoomFields() {
    return this.state.inverted ? ["invertedZoom", "zoom"] : ["zoom", "invertedZoom"];
  }

  get callTree() {
    const otherZoom = this.state[this.zoomFields[1]];
    return this.#remember("callTree", [this.selection, this.state.inverted, otherZoom], buildCallTree);
  }

  // The node that is zoomed to, which has the full width.
  get focus() {
    return this.callTree.follow(this.state[this.zoomFields[0]]);
  }

  // The outlined node.
  get cursor() {
    return this.state.cursor.length > 0 ? this.callTree.follow(this.state.cursor) : this.focus;
  }

  // The method that the footer describes. In the source view, it is the method of the marked line.
  get method() {
    const selected = this.dataset.methodsByKey.get(this.state.selected);
    if (this.view !== "source") return selected;
    const methods = this.place?.methods ?? [];
    const rows = methods.map(({ id }) => this.methodRows[id]);
    return methods.includes(selected) ? selected : rows.sort((a, b) => b.self - a.self || byTotal(a, b))[0]?.method;
  }

  // One row for each method, in the order of their ids.
  get methodRows() {
    return this.#remember("methodRows", [this.shown], tallyMethods);
  }

  get foundMethods() {
    return this.#remember("foundMethods", [this.found, this.methodRows], markedMethods).filter(hasWeight);
  }

  get lineRows() {
    return this.#remember("lineRows", [this.found, this.#lineIndex], tallyLines);
  }

  // The lines that the source view lists, hottest first.
  get foundLines() {
    return this.search ? this.#remember("foundLines", [this.found, this.#lineIndex], tallyMarkedLines) : this.lineRows;
  }

  get foundFiles() {
    return this.#remember("foundFiles", [this.foundLines], tallyFiles);
  }

  // The line of `foundLines` on which the selected method spends most.
  get selectedLine() {
    const method = this.dataset.methodsByKey.get(this.state.selected);
    if (!method) return undefined;
    const lines = this.#remember(
      "linesOfMethod",
      [this.selection, this.#lineIndex, method, this.cursor],
      linesOfMethod,
    );
    const offered = new Map(this.foundLines.map((row) => [row.id, row]));
    return offered.get(lines.find(({ id }) => offered.has(id))?.id);
  }

  // The line that the source view marks. A line that the user chose stays marked only while it has samples.
  get place() {
    return findLine(this.foundLines, this.state.file, this.state.line) ?? this.selectedLine ?? this.foundLines[0];
  }

  get tracks() {
    return this.#remember("tracks", [this.dataset, this.accepted, this.state.filters.length > 0], buildTracks);
  }

  get #lineIndex() {
    return this.#remember("lineIndex", [this.dataset], indexLines);
  }

  #sharesWhere(folds) {
    const { through, idle, boot } = this.state;
    const inputs = [this.dataset, this.accepted, through, this.range, idle || !folds, boot || !folds];
    return this.#remember(`shares ${folds}`, inputs, sampleShares);
  }

  #remember(name, inputs, compute) {
    const known = this.#cache.get(name);
    if (known?.inputs.every((input, index) => input === inputs[index])) return known.value;
    const value = compute(...inputs);
    this.#cache.set(name, { inputs, value });
    return value;
  }
}
