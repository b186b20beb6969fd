import { filterBy } from "../model/changes.js";
import { STATE, THREAD } from "../model/dataset.js";
import { byId, element, fillIfChanged } from "./dom.js";
import { focusView } from "./focus.js";
import { formatMoment } from "./format.js";

const MENUS = new Map([
  [THREAD, { id: "thread", title: "All threads" }],
  [STATE, { id: "state", title: "All states" }],
]);
// Span ids make a label with no end of values. Those that are not suggested can still be typed.
const SUGGESTIONS_PER_LABEL = 200;

export class FilterBar {
  #scene;
  #update;

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
    for (const [key, { id }] of MENUS) {
      byId(id).addEventListener("change", ({ target }) => {
        update(filterBy(scene, key, target.selectedIndex > 0 ? target.value : undefined));
      });
    }
    byId("fibers").addEventListener("change", ({ target }) => update({ noFibers: !target.checked }));
    byId("idle").addEventListener("change", ({ target }) => update({ idle: target.checked }));
    byId("label").addEventListener("input", ({ target }) => target.setCustomValidity(""));
    byId("label").addEventListener("change", ({ target }) => this.#addLabel(target));
  }

  render() {
    for (const [key, menu] of MENUS) this.#renderMenu(key, menu);
    const suggestions = this.#labels.flatMap(([key, values]) =>
      [...values].slice(0, SUGGESTIONS_PER_LABEL).map((value) => `${key}=${value}`),
    );
    byId("label").hidden = suggestions.length === 0;
    fillIfChanged(byId("label-choices"), suggestions.sort(), (value) => element("option", { value }));
    byId("fibers-option").hidden = !this.#scene.dataset.hasFiberWaits;
    byId("fibers").checked = !this.#scene.state.noFibers;
    byId("idle-option").hidden = !this.#scene.dataset.samples.idle || new Map(this.#scene.state.filters).has(THREAD);
    byId("idle").checked = this.#scene.state.idle;
    this.#renderChips();
  }

  get #labels() {
    return [...this.#scene.dataset.labelValues].filter(([key]) => !MENUS.has(key));
  }

  #renderMenu(key, { id, title }) {
    const { dataset, state } = this.#scene;
    const chosen = new Map(state.filters).get(key);
    const values = new Set(dataset.labelValues.get(key));
    if (chosen !== undefined) values.add(chosen);
    const titleOf = (value) => (key === THREAD ? (dataset.threads.get(value) ?? `thread ${value}, not here`) : value);
    const { compare } = new Intl.Collator("en", { numeric: true });
    const choices = [...values].map((value) => [value, titleOf(value)]).sort((a, b) => compare(a[1], b[1]));
    const menu = byId(id);
    fillIfChanged(menu, [["", title], ...choices], ([value, text]) => element("option", { value }, text));
    menu.selectedIndex = choices.findIndex(([value]) => value === chosen) + 1;
    menu.hidden = values.size === 0;
  }

  #addLabel(input) {
    const text = input.value;
    if (!text) return;
    const valueFor = (key) => text.slice(key.length + 1);
    const [key] = this.#labels.find(([key, values]) => text.startsWith(`${key}=`) && values.has(valueFor(key))) ?? [];
    if (key === undefined) {
      input.setCustomValidity("No sample has this label. Write it as key=value.");
      input.reportValidity();
      return;
    }
    input.value = "";
    this.#update(filterBy(this.#scene, key, valueFor(key)));
    focusView(this.#scene);
  }

  #renderChips() {
    const { state, range } = this.#scene;
    const chips = state.filters.filter(([key]) => !MENUS.has(key)).map(([key, value]) => [`${key}=${value}`, key]);
    if (range) chips.push([range.map((moment) => formatMoment(moment, (range[1] - range[0]) / 100)).join(" – ")]);
    fillIfChanged(byId("chips"), chips, ([text, key]) => {
      const onclick = () => this.#update(key === undefined ? { range: null } : filterBy(this.#scene, key));
      return element("button", { className: "chip clipped", value: text, title: "Remove this filter", onclick }, text);
    });
  }
}
