import { openSource, toggleInversion, toggleOrigin, toggleTheme } from "../model/changes.js";
import { byId } from "./dom.js";

// Keys that work anywhere on the page. The flame graph and the timeline have more of their own.
export function listenForShortcuts(scene, update) {
  const show = (change) => {
    update(change);
    const targets = { flame: "#flame", methods: "#methods tbody button", source: "#code" };
    document.querySelector(targets[scene.state.view])?.focus({ preventScroll: true });
  };
  const actions = {
    1: () => show({ view: "flame" }),
    2: () => show({ view: "methods" }),
    3: () => show({ view: "source" }),
    s: () => show(openSource(scene.selectedMethod)),
    m: () => update({ metric: (scene.dataset.types[scene.metric + 1] ?? scene.dataset.types[0])?.name }),
    i: () => update(toggleInversion(scene.state)),
    n: () => update(toggleOrigin(scene.state, "native")),
    t: () => update(toggleTheme(scene.state)),
    "/": () => byId("search").select(),
    "?": () => byId("help").showModal(),
    Escape: () => show(stepBack(scene.state)),
  };

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.altKey || event.ctrlKey || event.metaKey || byId("help").open) return;
    if (key === "Enter" && target === byId("search")) {
      event.preventDefault();
      show({});
    }
    const typing = target.matches("select, input:not([type=checkbox])");
    if (!Object.hasOwn(actions, key) || (typing && !(key === "Escape" && target === byId("search")))) return;
    event.preventDefault();
    actions[key]();
  });
}

function stepBack({ query, zoom }) {
  if (query) return { query: "" };
  return zoom.length > 0 ? { zoom: [] } : { range: null };
}
