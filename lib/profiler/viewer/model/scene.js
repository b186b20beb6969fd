import { buildCallTree } from "./call_tree.js";
import { FIBER_WAIT, hasAnswer, STATE, THREAD, typeIndex } from "./dataset.js";
import { hottestLineOf, indexLines, tallyFiles, tallyLines } from "./lines.js";
import { explainingMetric } from "./metric.js";
import { searchDataset, weighMatches } from "./search.js";
import { selectSamples } from "./selection.js";
import { acceptedLabelSets, sampleShares, sumByLabels } from "./shares.js";
import { tallyMethods } from "./tally.js";
import { buildTracks } from "./tracks.js";

// All that the views draw: the data, the state, and what follows from them. Each part is worked out
// when a view asks for it, and again only after one of its inputs has changed.
export class Scene {
  #cache = new Map();
  connection = "";

  constructor(dataset, state, systemTheme) {
    this.dataset = dataset;
    this.state = state;
    this.systemTheme = systemTheme;
  }

  get theme() {
    return this.state.theme || this.systemTheme;
  }

  get views() {
    return [...(this.dataset.summary ? ["summary"] : []), "flame", "methods", "source"];
  }

  // The page opens on the metric that the command line asked for, or else on the summary if that has an answer.
  get view() {
    const { dataset, state, views } = this;
    if (views.includes(state.view)) return state.view;
    return hasAnswer(dataset) && !dataset.metric ? "summary" : "flame";
  }

  // Whoever picks a thread wants to see all of it.
  get showsIdle() {
    return this.state.idle || new Map(this.state.filters).has(THREAD);
  }

  get range() {
    return this.dataset.timeline ? this.state.range : null;
  }

  get accepted() {
    return this.#remember("accepted", [this.dataset, this.state.filters, this.state.noFibers], acceptedLabelSets);
  }

  get shares() {
    return this.#remember("shares", [this.dataset, this.accepted, this.range, this.showsIdle], sampleShares);
  }

  // An index into the dataset's types: the one chosen in the page, or else on the command line.
  get metric() {
    const { dataset, state } = this;
    const chosen = [state.metric, dataset.metric].map((name) => typeIndex(dataset, name)).find((index) => index >= 0);
    return chosen ?? this.#remember("metric", [dataset, this.shares], explainingMetric);
  }

  get selection() {
    const { hidden, normalize } = this.state;
    return this.#remember("selection", [this.dataset, this.shares, this.metric, hidden, normalize], selectSamples);
  }

  get isEmpty() {
    const { after, before } = this.selection;
    return [after, before].every((weights) => !weights?.self.some((value) => value !== 0));
  }

  // The part of the selection's total in which fibers wait.
  get fiberWaits() {
    return this.#remember("fiberWaits", [this.dataset, this.shares, this.metric], (dataset, shares, metric) =>
      sumByLabels(dataset, dataset.samples, shares.after, metric, (labels) => labels.get(STATE) === FIBER_WAIT),
    );
  }

  // The fields of the state that hold the zoom of the tree in sight, and of the opposite one.
  get zoomFields() {
    return this.state.inverted ? ["invertedZoom", "zoom"] : ["zoom", "invertedZoom"];
  }

  get callTree() {
    const otherZoom = this.state[this.zoomFields[1]];
    return this.#remember("callTree", [this.selection, this.state.inverted, otherZoom], buildCallTree);
  }

  // The node at full width.
  get focus() {
    return this.callTree.follow(this.state[this.zoomFields[0]]);
  }

  // The outlined node.
  get cursor() {
    return this.state.cursor.length > 0 ? this.callTree.follow(this.state.cursor) : this.focus;
  }

  get selectedMethod() {
    return this.dataset.methodsByKey.get(this.state.selected);
  }

  get methodRows() {
    return this.#remember("methodRows", [this.selection], tallyMethods);
  }

  get lineRows() {
    return this.#remember("lineRows", [this.selection, this.#lineIndex], tallyLines);
  }

  get fileRows() {
    return this.#remember("fileRows", [this.lineRows], tallyFiles);
  }

  // Where the selected method is hottest: in the outlined frame if that is one of its own, or else overall.
  get selectedLine() {
    const { selectedMethod: method, cursor, dataset } = this;
    if (!method) return undefined;
    if (cursor.method !== method) {
      return hottestLineOf(this.selection, this.#lineIndex, (stack) => dataset.stackMethod[stack] === method.id);
    }
    const stacks = new Set(cursor.stacks);
    return hottestLineOf(cursor.selection, this.#lineIndex, (stack) => stacks.has(stack));
  }

  get search() {
    return this.#remember("search", [this.dataset, this.state.search], searchDataset);
  }

  get matchedWeight() {
    return this.#remember("matchedWeight", [this.selection, this.search], weighMatches);
  }

  get tracks() {
    return this.#remember("tracks", [this.dataset, this.accepted, this.state.filters.length > 0], buildTracks);
  }

  get #lineIndex() {
    return this.#remember("lineIndex", [this.dataset], indexLines);
  }

  #remember(name, inputs, compute) {
    const known = this.#cache.get(name);
    if (known?.inputs.every((input, index) => input === inputs[index])) return known.value;
    const value = compute(...inputs);
    this.#cache.set(name, { inputs, value });
    return value;
  }
}
