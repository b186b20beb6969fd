import { openSource } from "../model/changes.js";
import { exactQuery } from "../model/search.js";
import { byId, colorKey, element, fill } from "./dom.js";
import { formatLocation, formatWeight, frameTitle } from "./format.js";

// The footer: figures for the selected method, over all the places that it is called from.
export class Inspector {
  #scene;

  constructor(scene, update) {
    this.#scene = scene;
    byId("show-source").addEventListener("click", () => update(openSource(scene.selectedMethod)));
    byId("find-selected").addEventListener("click", () => {
      update({ view: "flame", zoom: [], query: exactQuery(scene.selectedMethod.name) });
    });
  }

  render() {
    const method = this.#scene.selectedMethod;
    byId("find-selected").hidden = !method;
    byId("show-source").hidden = !method?.file?.lines;
    const hint = element("span", { className: "muted" }, "Select a frame or a method for its figures and its source.");
    fill(byId("inspector"), method ? this.#describe(method) : [hint]);
  }

  #describe(method) {
    const { methodRows, selection } = this.#scene;
    const row = methodRows[method.id];
    return [
      element("strong", {}, colorKey(method.origin), frameTitle(method)),
      element("span", {}, `Self ${formatWeight(selection, row.self, row.selfBefore)}`),
      element("span", {}, `Total ${formatWeight(selection, row.total, row.totalBefore)}`),
      element("span", { className: "muted", title: method.file?.path ?? "" }, formatLocation(method)),
    ];
  }
}
