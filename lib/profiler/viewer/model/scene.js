import { CallNode } from "./call_tree.js";
import { searchMethods } from "./search.js";
import { selectSamples } from "./selection.js";
import { tallyMethods } from "./tally.js";
import { buildTracks } from "./tracks.js";

// All that the views draw: the state, and what follows from it. Each part is worked out
// when a view asks for it, and again only after one of its inputs has changed.
export class Scene {
  #cache = new Map();

  constructor(state) {
    this.state = state;
  }

  get dataset() {
    return this.state.dataset;
  }

  // An index into the dataset's types.
  get metric() {
    const { types, defaultType } = this.dataset;
    const indexOf = (name) => types.findIndex((type) => type.name === name);
    return [indexOf(this.state.metric), indexOf(defaultType), 0].find((index) => index >= 0);
  }

  get selection() {
    const { dataset, metric } = this;
    const { filters, range, hidden, normalize } = this.state;
    return this.#remember("selection", [dataset, metric, filters, range, hidden, normalize], () =>
      selectSamples(dataset, { metric, filters, range, hidden, normalize }),
    );
  }

  get isEmpty() {
    const { after, before } = this.selection;
    return [after, before].every((weights) => !weights?.self.some((value) => value !== 0));
  }

  get callTree() {
    return this.#remember("callTree", [this.selection, this.state.inverted], CallNode.root);
  }

  get methodRows() {
    return this.#remember("methodRows", [this.selection], tallyMethods);
  }

  get search() {
    return this.#remember("search", [this.selection, this.state.query], searchMethods);
  }

  get tracks() {
    return this.#remember("tracks", [this.dataset, this.state.filters], buildTracks);
  }

  get selectedMethod() {
    return this.dataset.methodsByKey.get(this.state.selected);
  }

  #remember(name, inputs, compute) {
    const known = this.#cache.get(name);
    if (known?.inputs.every((input, index) => input === inputs[index])) return known.value;
    const value = compute(...inputs);
    this.#cache.set(name, { inputs, value });
    return value;
  }
}
