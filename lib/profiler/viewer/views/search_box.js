import { filterBy, findFrame, showLine } from "../model/changes.js";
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
      update({ search: target.value }, { minor: Boolean(scene.state.search && target.value) });
    });
    this.#input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      update(this.#bestMatch());
      focusView(scene);
    });
  }

  render() {
    const { state, search, selection, view } = this.#scene;
    if (this.#input.value !== state.search) this.#input.value = state.search;
    const share = search && view !== "summary" && formatShare(this.#scene.matchedWeight, selection.after.total[0]);
    byId("matches").textContent = share ? `${share} matched` : "";
    fillIfChanged(byId("found-labels"), search?.labels.slice(0, LABELS_OFFERED) ?? [], ([key, value]) => {
      const text = `${key}=${value}`;
      const onclick = () => {
        const { view } = this.#scene;
        this.#update({ ...filterBy(this.#scene, key, value), search: "", view: view === "summary" ? "flame" : view });
      };
      return element("button", { className: "chip offer clipped", value: text, title: `Only ${text}`, onclick }, text);
    });
  }

  #bestMatch() {
    const { search, view } = this.#scene;
    if (!search?.found.includes(true)) return {};
    if (view === "flame") return findFrame(this.#scene, (id) => search.found[id]);
    const line =
      view === "source" && this.#scene.lineRows.find(({ methods }) => methods.some(({ id }) => search.found[id]));
    return line ? showLine(line) : {};
  }
}
