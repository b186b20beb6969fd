import { filterBy, withSomeMeasure } from "../model/changes.js";
import { LEFT_OUT, STATE, THREAD } from "../model/dataset.js";
import { parseLabel } from "../model/labels.js";
import { byId, element, fillIfChanged } from "./dom.js";
import { focusView } from "./focus.js";
import { formatMoment, formatPlace } from "./format.js";

const MENUS = new Map([
  [THREAD, { id: "thread", title: "All threads" }],
  [STATE, { id: "state", title: "All states" }],
]);
// A label such as a span id can have any number of values. Those that are not suggested can still be typed.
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
    for (const kind of LEFT_OUT)
      byId(kind).addEventListener("change", ({ target }) => update({ [kind]: target.checked }));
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
    for (const kind of LEFT_OUT) {
      const { dataset, state, folds } = this.#scene;
      byId(`${kind}-option`).hidden = !folds || !(dataset.samples[kind] || dataset.baseline?.[kind]);
      byId(kind).checked = state[kind];
    }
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
    if (!input.value.trim()) return;
    const label = parseLabel(this.#scene.dataset, input.value);
    if (!label) {
      input.setCustomValidity("No sample has this label. Write it as key=value.");
      input.reportValidity();
      return;
    }
    input.value = "";
    this.#update(withSomeMeasure(this.#scene, filterBy(this.#scene, ...label)));
    focusView(this.#scene);
  }

  #renderChips() {
    const { dataset, state, range } = this.#scene;
    const chips = state.filters
      .filter(([key]) => !MENUS.has(key))
      .map(([key, value]) => [`${key}=${value}`, filterBy(this.#scene, key)]);
    if (state.through) chips.push([`through ${formatPlace(dataset, state.through)}`, { through: "" }]);
    const moments = range?.map((moment) => formatMoment(moment, (range[1] - range[0]) / 100));
    if (range) chips.push([moments.join(" – "), { range: null }]);
    fillIfChanged(byId("chips"), chips, ([text, removal]) => {
      const onclick = () => this.#update(removal);
      return element("button", { className: "chip clipped", value: text, title: "Remove this filter", onclick }, text);
    });
  }
}
