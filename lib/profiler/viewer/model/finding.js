// Changes of state that lead to a match of the search, a method or the target of a link.

import { CallNode, keysUpFrom } from "./call_tree.js";
import { filterBy, NO_ZOOM, showLine, showView, withSomeMeasure } from "./changes.js";
import { keepMatches } from "./matches.js";
import { exactQuery } from "./search.js";
import { shownStacks } from "./selection.js";
import { framesAt, hasLabels } from "./shares.js";
import { decodeState } from "./state.js";
import { byTotal } from "./tally.js";

// A frame that was searched for gets at least this share of the flame graph's width, so that its name can be read.
const READABLE_SHARE = 0.05;

// A new search clears the method and line that were selected before it.
export function searchFor(search) {
  return search.trim() ? { search, selected: "", file: "", line: 0 } : { search };
}

export function findHeaviestMatch(scene) {
  if (!scene.search) return {};
  if (scene.view === "source" && scene.foundLines.length > 0) return showLine(scene.foundLines[0]);
  const { method } = scene.foundMethods.toSorted(byTotal)[0] ?? {};
  if (!method) return scene.search.labels.length > 0 ? showLabel(scene, ...scene.search.labels[0]) : {};
  return scene.view === "methods" ? { selected: method.key, cursor: [] } : findFrame(scene, scene.found, method);
}

export function showLabel(scene, key, value) {
  const view = scene.view === "summary" ? "flame" : scene.view;
  return withSomeMeasure(scene, { ...filterBy(scene, key, value), search: "", view });
}

export function findSelected(scene) {
  const { method, selection, dataset } = scene;
  if (!method) return {};
  const own = keepMatches(selection, (stack) => dataset.stackMethod[stack] === method.id);
  const isShown = own.marked.some((marked, stack) => marked && dataset.stackMethod[stack] === method.id);
  return { search: exactQuery(method.name), ...findFrame(scene, own, isShown ? method : undefined) };
}

// Work that was too quick to be sampled has a count in the summary, and nothing to link to.
export function leadsToSamples({ sampledLabelSets }, { filters = [] }) {
  return sampledLabelSets.some((labels) => hasLabels(labels, filters));
}

// Follows a link of the summary from the default state, so that no earlier filter or zoom hides its target. Besides
// fields of the state, a link can have a `method` to find, as [name, path], or the `names` of the frames to zoom to.
export function followLink(scene, { method, names, ...link }) {
  const { theme, expanded, noTimeline, ...defaults } = decodeState("");
  const change = withSomeMeasure(scene, { ...defaults, ...link });
  if (change.view !== "flame") return change;
  const target = scene.after(change);
  if (names) return { ...change, ...zoomToNames(target, names) };
  const found = method ? framesOfMethod(scene.dataset, ...method) : framesAt(scene.dataset, change.through);
  if (!found.includes(true)) return change;
  const { frame } = scene.dataset.stacks;
  const matches = keepMatches(target.selection, (stack) => found[frame[stack]]);
  return { ...change, ...findFrame(target, matches) };
}

// In a diff, a method has its path in the later run. A link to a method that shrank may have the earlier path.
function framesOfMethod({ methods, frames }, name, path) {
  const named = methods.filter((method) => method.name === name);
  const wanted = named.find(({ file }) => file?.path === path);
  return frames.method.map((id) => (wanted ? id === wanted.id : methods[id].name === name));
}

function zoomToNames({ callTree }, names) {
  const childNamed = (node, name) => node.children.find(({ method }) => method.name === name) ?? node;
  const node = names.reduce(childNamed, callTree);
  return { zoom: node.path, selected: node.method?.key ?? "" };
}

// Outlines the heaviest frame that `matches` marks. If `method` is given, only its frames count.
function findFrame(scene, matches, method) {
  const { selection, dataset, state } = scene;
  const isWanted = (stack) => matches.marked[stack] && (!method || dataset.stackMethod[stack] === method.id);
  // Only a method with self weight is in the inverted tree's first row.
  const leaf = state.inverted ? heaviestFrame(matches, "self", isWanted) : 0;
  const inverted = leaf > 0;
  const stack = leaf || heaviestFrame(matches, "total", isWanted);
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

// Returns one stack of the heaviest frame, or 0. A frame of the flame graph joins stacks that differ
// only in their lines.
function heaviestFrame({ dataset, parent, owner, after, before }, field, isWanted) {
  const frameOf = new Int32Array(parent.length);
  const firstStacks = new Map();
  const rows = new Map();
  for (let stack = 1; stack < parent.length; stack++) {
    if (owner[stack] !== stack) continue;
    const key = frameOf[parent[stack]] * dataset.methods.length + dataset.stackMethod[stack];
    if (!firstStacks.has(key)) firstStacks.set(key, stack);
    const frame = firstStacks.get(key);
    frameOf[stack] = frame;
    if (!isWanted(stack)) continue;
    if (!rows.has(frame)) rows.set(frame, { stack, total: 0, totalBefore: 0 });
    rows.get(frame).total += after[field][stack];
    rows.get(frame).totalBefore += before?.[field][stack] ?? 0;
  }
  return [...rows.values()].filter((row) => row.total || row.totalBefore).sort(byTotal)[0]?.stack ?? 0;
}
