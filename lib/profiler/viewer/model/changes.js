// Changes of state that more than one control can ask for. Each takes the scene, and returns the fields to replace.

import { CallNode, keysUpFrom } from "./call_tree.js";
import { exactQuery } from "./search.js";
import { shownStacks } from "./selection.js";
import { decodeState } from "./state.js";

// A frame that was searched for gets at least this share of the flame graph's width, so that its name can be read.
const READABLE_SHARE = 0.05;

export const NO_ZOOM = { zoom: [], invertedZoom: [], cursor: [] };

export function filterBy({ state }, key, value) {
  const others = state.filters.filter(([other]) => other !== key);
  return { filters: value === undefined ? others : [...others, [key, value]] };
}

// The zoom stays on its frame, although the path to that frame gains or loses the frames of this origin.
export function toggleOrigin({ state, dataset, selection }, origin) {
  const hidden = state.hidden.includes(origin)
    ? state.hidden.filter((other) => other !== origin)
    : [...state.hidden, origin];
  const shown = shownStacks(dataset, hidden);
  const moved = (path, inverted) => CallNode.root(selection, inverted).follow(path).pathAmong(shown);
  return { hidden, zoom: moved(state.zoom, false), invertedZoom: moved(state.invertedZoom, true), cursor: [] };
}

export function toggleInversion({ state }) {
  return { inverted: !state.inverted, cursor: [] };
}

export function toggleTheme({ theme }) {
  return { theme: theme === "dark" ? "light" : "dark" };
}

// The source opens at the selected method. The state names the line, or a live update could move it.
export function showView(scene, view) {
  if (view === "source") return showLine(scene.selectedLine ?? scene.lineRows[0]);
  return { view, file: "", line: 0 };
}

export function showLine(line) {
  return { view: "source", file: line?.file.path ?? "", line: line?.number ?? 0 };
}

// Starts afresh from these choices, so that no earlier filter or zoom hides what they lead to.
export function showOnly(choices) {
  const { theme, expanded, noTimeline, ...defaults } = decodeState("");
  return { ...defaults, ...choices };
}

export function findSelected(scene) {
  const method = scene.selectedMethod;
  return method ? { search: exactQuery(method.name), ...findFrame(scene, (id) => id === method.id) } : {};
}

// Outlines the heaviest frame of the methods whose ids pass the test.
export function findFrame(scene, isWanted) {
  const { selection, dataset, state } = scene;
  const heaviestBy = (field) => heaviestStack(selection, field, isWanted);
  // Only a method with self weight heads the inverted tree.
  const leaf = state.inverted ? heaviestBy("self") : 0;
  const inverted = leaf > 0;
  const stack = leaf || heaviestBy("total");
  const keys = keysUpFrom(dataset, stack, 0, shownStacks(dataset, state.hidden));
  const node = CallNode.root(selection, inverted).follow(inverted ? keys.slice(0, 1) : keys.reverse());
  const focus = node.lineage.find((caller) => node.width >= READABLE_SHARE * caller.width);
  const zoom = { ...NO_ZOOM, [inverted ? "invertedZoom" : "zoom"]: focus.path };
  return {
    ...showView(scene, "flame"),
    ...zoom,
    inverted,
    cursor: node.path,
    selected: node.method?.key ?? state.selected,
  };
}

function heaviestStack({ dataset, after, before }, field, isWanted) {
  let [heaviest, most] = [0, 0];
  for (let stack = 1; stack < dataset.stackMethod.length; stack++) {
    const weight = after[field][stack] + (before?.[field][stack] ?? 0);
    if (weight > most && isWanted(dataset.stackMethod[stack])) [heaviest, most] = [stack, weight];
  }
  return heaviest;
}
