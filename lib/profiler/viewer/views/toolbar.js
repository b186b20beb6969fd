import { NO_ZOOM, showView, toggleInversion, toggleOrigin, toggleTheme } from "../model/changes.js";
import { byId, colorKey, element, fillIfChanged } from "./dom.js";
import { metricTitle, ORIGIN_TITLES } from "./format.js";

// The controls that choose what is shown, and how.
export class Toolbar {
  #scene;
  #update;

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
    for (const tab of byId("views").children) tab.addEventListener("click", () => update(showView(scene, tab.value)));
    byId("invert").addEventListener("change", () => update(toggleInversion(scene)));
    byId("normalize").addEventListener("change", ({ target }) => update({ normalize: target.checked }));
    byId("reset-zoom").addEventListener("click", () => update(NO_ZOOM));
    byId("theme").addEventListener("click", () => update(toggleTheme(scene)));
    byId("show-help").addEventListener("click", () => byId("help").showModal());
  }

  render() {
    const { state, dataset, view, theme, isEmpty } = this.#scene;
    document.documentElement.dataset.theme = theme;
    document.body.dataset.view = view;
    for (const tab of byId("views").children) {
      tab.setAttribute("aria-pressed", tab.value === view);
      byId(tab.value).hidden = tab.value !== view || (isEmpty && view !== "summary");
    }
    byId("views").querySelector("[value=methods]").textContent = dataset.holdsPaths ? "Holders" : "Methods";
    byId("views").querySelector("[value=source]").hidden = dataset.holdsPaths;
    byId("invert").checked = state.inverted;
    byId("invert-option").hidden = view !== "flame";
    byId("reset-zoom").hidden = view !== "flame" || state.zoom.length + state.invertedZoom.length === 0;
    byId("normalize").checked = state.normalize;
    byId("normalize-option").hidden = !dataset.baseline;
    byId("diff-legend").hidden = !dataset.baseline;
    const uncolored = Boolean(dataset.baseline) && view === "flame";
    byId("origins").classList.toggle("uncolored", uncolored);
    byId("marker-key").hidden = uncolored || !dataset.origins.has("marker");
    this.#renderMetrics();
    this.#renderOrigins();
  }

  #renderMetrics() {
    fillIfChanged(byId("metrics"), this.#scene.types, (type) =>
      element("button", { value: type.name, onclick: () => this.#update({ metric: type.name }) }, metricTitle(type)),
    );
    for (const button of byId("metrics").children) {
      button.setAttribute("aria-pressed", button.value === this.#scene.type.name);
    }
  }

  #renderOrigins() {
    const origins = Object.keys(ORIGIN_TITLES).filter((origin) => this.#scene.dataset.origins.has(origin));
    fillIfChanged(byId("origins"), origins, (origin) => {
      const onchange = () => this.#update(toggleOrigin(this.#scene, origin));
      const box = element("input", { type: "checkbox", value: origin, onchange });
      const title = "Untick to hide these frames; their callers take their time";
      return element("label", { title }, box, colorKey(origin, ORIGIN_TITLES[origin]));
    });
    for (const box of byId("origins").querySelectorAll("input")) {
      box.checked = !this.#scene.state.hidden.includes(box.value);
    }
  }
}
