import { THREAD } from "../model/dataset.js";
import { findWaysOut } from "../model/ways_out.js";
import { byId, element, fillIfChanged } from "./dom.js";
import { formatPlace, metricTitle } from "./format.js";

// Says why a view is empty, and offers the changes that would fill it.
export class EmptyNotice {
  #scene;
  #update;
  #box = byId("empty");

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
  }

  render() {
    const scene = this.#scene;
    this.#box.hidden = scene.view === "summary" || !scene.isEmpty;
    if (this.#box.hidden) return;
    const ways = findWaysOut(scene).map((way) => [...describeWayOut(scene, way), way.change]);
    const buttons = ways.map(([, text, change]) => ({ text, change }));
    fillIfChanged(this.#box, [{ text: ways[0]?.[0] ?? describeDeadEnd(scene) }, ...buttons], ({ text, change }) =>
      change ? element("button", { value: text, onclick: () => this.#update(change) }, text) : element("p", {}, text),
    );
  }
}

// Returns the cause as a sentence, and the text of its button.
function describeWayOut(scene, { cause, subject }) {
  const { state, dataset } = scene;
  const none = `No samples of ${metricTitle(scene.type)}`;
  const label = ([key, value]) => (key === THREAD ? (dataset.threads.get(value) ?? value) : `${key}=${value}`);
  const descriptions = {
    range: () => [describeEmptyRange(scene, none), "Remove the time range"],
    search: () => [`${none} match “${state.search.trim()}”.`, "Clear the search"],
    idle: () => ["Only idle time matches, and it is left out.", "Show idle time"],
    boot: () => ["Only the boot matches, and it is left out.", "Show the boot"],
    fibers: () => ["Only waiting fibers match, and they are left out.", "Show waiting fibers"],
    hidden: () => ["All frames of these samples are hidden.", "Show all frames"],
    through: () => [`${none} pass through ${formatPlace(dataset, state.through)}.`, "Remove the line's filter"],
    label: () => [`${none} match ${state.filters.map(label).join(" and ")}.`, `Remove ${label(subject)}`],
    measure: () => [`${none} are here, but another measure has some.`, `Show ${metricTitle(subject)}`],
    filters: () => [`${none} pass all of these filters.`, "Remove the filters"],
  };
  return descriptions[cause]();
}

function describeEmptyRange({ dataset, range, metric, type, connection }, none) {
  const { values, end } = dataset.samples;
  if (connection && range[1] <= dataset.timeline.range[0]) return "The selected range has left the window.";
  if (values[metric].some((value, sample) => value && Number.isFinite(end[sample])))
    return `${none} are in this time range.`;
  return `Samples of ${metricTitle(type)} have no timestamps, so no time range has any.`;
}

function describeDeadEnd({ selection }) {
  return selection.after.self[0] ? "These samples have no stacks." : "This profile has no samples.";
}
