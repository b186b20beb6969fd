import { showView } from "../model/changes.js";
import { findSelected } from "../model/finding.js";
import { hasWeight } from "../model/tally.js";
import { byId, colorKey, element, fill } from "./dom.js";
import { formatLocation, formatWeight } from "./format.js";

// The footer: figures for the selected method, over all the places that it is called from.
export class Inspector {
  #scene;

  constructor(scene, update) {
    this.#scene = scene;
    byId("show-source").addEventListener("click", () => update(showView(scene, "source")));
    byId("find-selected").addEventListener("click", () => update(findSelected(scene)));
  }

  render() {
    const { dataset, method, view } = this.#scene;
    byId("find-selected").hidden = !method;
    byId("show-source").hidden = !method || view === "source" || dataset.holdsPaths;
    const hint = element("span", { className: "muted" }, "Select a frame or a row for its figures.");
    fill(byId("inspector"), method ? this.#describe(method).filter(Boolean) : [hint]);
  }

  #describe(method) {
    const { methodRows, selection, state, view, cursor } = this.#scene;
    const row = methodRows[method.id];
    const figure = (title, after, before) => element("span", {}, `${title} ${formatWeight(selection, after, before)}`);
    const absence = state.hidden.length > 0 ? "Hidden, or in none of these samples" : "In none of these samples";
    const figures = hasWeight(row)
      ? [figure("Self", row.self, row.selfBefore), figure("Total", row.total, row.totalBefore)]
      : [element("span", {}, absence)];
    return [
      element("strong", {}, colorKey(method.origin), method.title),
      ...figures,
      view === "flame" && cursor.method === method && figure("This frame", cursor.after, cursor.before),
      element("span", { className: "muted", title: method.file?.path ?? "" }, formatLocation(method)),
    ];
  }
}
