import { findHeaviestMatch, searchFor, showLabel } from "../model/finding.js";
import { byId, element, fillIfChanged } from "./dom.js";
import { focusView } from "./focus.js";
import { formatShare } from "./format.js";

const LABELS_OFFERED = 3;

export class SearchBox {
  #scene;
  #update;
  #input = byId("search");

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
    this.#input.addEventListener("input", ({ target }) => {
      update(searchFor(target.value), { minor: Boolean(scene.state.search && target.value) });
    });
    this.#input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      update(findHeaviestMatch(scene));
      focusView(scene);
    });
  }

  render() {
    const { state, search, selection, view } = this.#scene;
    if (this.#input.value !== state.search) this.#input.value = state.search;
    const share =
      search && view !== "summary" && formatShare(this.#scene.found.after.total[0], selection.after.total[0]);
    byId("matches").textContent = share ? `${share} matched` : "";
    fillIfChanged(byId("found-labels"), search?.labels.slice(0, LABELS_OFFERED) ?? [], ([key, value]) => {
      const text = `${key}=${value}`;
      const onclick = () => this.#update(showLabel(this.#scene, key, value));
      return element("button", { className: "chip offer clipped", value: text, title: `Only ${text}`, onclick }, text);
    });
  }
}
