// Start reading here. Data flows one way: a control calls `update`, the scene (model/) works out
// what follows from the new state, and each view (views/) draws its part of the scene.

import { followLiveData } from "./live.js";
import { openDataset } from "./model/dataset.js";
import { Scene } from "./model/scene.js";
import { byId } from "./views/dom.js";
import { FilterBar } from "./views/filter_bar.js";
import { FlameGraph } from "./views/flame_graph.js";
import { Inspector } from "./views/inspector.js";
import { MethodTable } from "./views/method_table.js";
import { listenForShortcuts } from "./views/shortcuts.js";
import { SourceView } from "./views/source_view.js";
import { Summary } from "./views/summary.js";
import { Timeline } from "./views/timeline.js";
import { Toolbar } from "./views/toolbar.js";

function startViewer() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (prefersDark.matches ? "dark" : "light");
  // The state names things by key, never by index, so that it outlives a live update.
  const scene = new Scene({
    dataset: openDataset(JSON.parse(byId("data").textContent)),
    view: "flame",
    theme: systemTheme(),
    connection: "",
    metric: null, // name of a sample type
    filters: [], // [label, value] pairs, all of which must match
    range: null, // [from, to] in nanoseconds since the start
    hidden: [], // origins whose frames are left out
    normalize: false,
    query: "",
    inverted: false,
    zoom: [], // method keys from the root to the frame at full width
    cursor: [], // method keys from the root to the outlined frame
    selected: null, // method key
    sort: null, // { column, descending }
    place: null, // { path, method } in the source view
  });
  const update = (change) => {
    scene.state = { ...scene.state, ...change };
    for (const view of views) view.render();
  };
  // Those that measure their box come after those that change the layout.
  const views = [Toolbar, FilterBar, Summary, Inspector, Timeline, FlameGraph, MethodTable, SourceView].map(
    (View) => new View(scene, update),
  );

  update({});
  byId("flame").focus();
  listenForShortcuts(scene, update);
  prefersDark.addEventListener("change", () => update({ theme: systemTheme() }));
  if (byId("data").dataset.live === "true") followLiveData(scene, update);
}

startViewer();
