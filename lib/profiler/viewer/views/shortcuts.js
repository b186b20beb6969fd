import { NO_CURSOR, NO_ZOOM, showView, toggleInversion, toggleOrigin, toggleTheme } from "../model/changes.js";
import { findSelected } from "../model/finding.js";
import { byId, hasModifier, isTextField } from "./dom.js";
import { focusView } from "./focus.js";

// Keys that work anywhere on the page. The flame graph and the timeline have more of their own.
export function listenForShortcuts(scene, update) {
  const show = (change) => {
    update(change);
    focusView(scene);
  };
  const actions = {
    0: () => show(showView(scene, "summary")),
    1: () => show(showView(scene, "flame")),
    2: () => show(showView(scene, "methods")),
    3: () => show(showView(scene, "source")),
    s: () => show(showView(scene, "source")),
    f: () => show(findSelected(scene)),
    m: () => update({ metric: (scene.types[scene.types.indexOf(scene.type) + 1] ?? scene.types[0])?.name ?? "" }),
    i: () => update(toggleInversion(scene)),
    n: () => update(toggleOrigin(scene, "native")),
    t: () => update(toggleTheme(scene)),
    "/": () => {
      byId("search").focus();
      byId("search").select();
    },
    "?": () => byId("help").showModal(),
    Escape: ({ target }) => show(target === byId("label") ? {} : stepBack(scene)),
  };

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (hasModifier(event) || byId("help").open || !Object.hasOwn(actions, key)) return;
    // Letters typed in a menu choose among its entries.
    if ((isTextField(target) || target.closest("select")) && key !== "Escape") return;
    event.preventDefault();
    if (!event.repeat) actions[key](event);
  });
}

function stepBack({ state, zoomFields: [own, other], isEmpty }) {
  if (isEmpty && state.range) return { range: null };
  if (state.search) return { search: "" };
  if (state[own].length > 0) return { [own]: [], ...NO_CURSOR };
  return state[other].length > 0 ? NO_ZOOM : { range: null };
}
