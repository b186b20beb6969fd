// Changes of state that more than one control can ask for. Each takes the scene, and returns the fields to replace.

import { CallNode } from "./call_tree.js";
import { shownStacks } from "./selection.js";

// Without a cursor, the flame graph outlines the frame that is zoomed to, and scrolls to it.
export const NO_CURSOR = { cursor: [], scroll: null };
export const NO_ZOOM = { zoom: [], invertedZoom: [], ...NO_CURSOR };

export function filterBy({ state }, key, value) {
  const others = state.filters.filter(([other]) => other !== key);
  return { filters: value === undefined ? others : [...others, [key, value]] };
}

// Switches the metric too if a change would leave the current one empty. For example, filtering by an allocation's
// class leaves no CPU time.
export function withSomeMeasure(scene, change) {
  const choices = [change, ...measuresToTry(scene).map(({ name }) => ({ ...change, metric: name }))];
  return choices.find((choice) => !scene.after(choice).isEmpty) ?? change;
}

// The number of samples is the least informative metric, so it comes last.
export function measuresToTry({ types }) {
  return types.toSorted((a, b) => (a.name === "samples") - (b.name === "samples"));
}

// The zoom stays on its frame, although the path to that frame gains or loses the frames of this origin.
export function toggleOrigin({ state, dataset, selection }, origin) {
  const hidden = state.hidden.includes(origin)
    ? state.hidden.filter((other) => other !== origin)
    : [...state.hidden, origin];
  const shown = shownStacks(dataset, hidden);
  const moved = (path, inverted) => CallNode.root(selection, inverted).follow(path).pathAmong(shown);
  return { hidden, zoom: moved(state.zoom, false), invertedZoom: moved(state.invertedZoom, true), ...NO_CURSOR };
}

export function toggleInversion({ state }) {
  return { inverted: !state.inverted, ...NO_CURSOR };
}

export function toggleTheme({ theme }) {
  return { theme: theme === "dark" ? "light" : "dark" };
}

// The source view opens at the selected method. If the search matches no line of that method, it is cleared.
export function showView(scene, view) {
  if (view === scene.view) return {};
  const endsSearch = view === "source" && scene.search && scene.method && !scene.selectedLine;
  return { view, file: "", line: 0, ...(endsSearch && { search: "" }) };
}

export function showLine({ file, number }) {
  return { view: "source", file: file.path, line: number };
}
