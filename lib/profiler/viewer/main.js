// Start reading here. Data flows one way: a control calls `update`, the scene (model/) computes what follows from the
// new state, and each view (views/) draws its part of the scene. The state holds all of the user's choices, and is
// stored in the URL's fragment: see model/state.js.

import { Address } from "./address.js";
import { followLiveData } from "./live.js";
import { showLine } from "./model/changes.js";
import { openDataset } from "./model/dataset.js";
import { Scene } from "./model/scene.js";
import { byId } from "./views/dom.js";
import { EmptyNotice } from "./views/empty_notice.js";
import { FilterBar } from "./views/filter_bar.js";
import { FlameGraph } from "./views/flame_graph.js";
import { Focus } from "./views/focus.js";
import { Header } from "./views/header.js";
import { Inspector } from "./views/inspector.js";
import { MethodTable } from "./views/method_table.js";
import { SearchBox } from "./views/search_box.js";
import { listenForShortcuts } from "./views/shortcuts.js";
import { SourceView } from "./views/source_view.js";
import { SummaryView } from "./views/summary_view.js";
import { Timeline } from "./views/timeline.js";
import { Toolbar } from "./views/toolbar.js";
import { Tooltip } from "./views/tooltip.js";
import { Totals } from "./views/totals.js";

// Views render in this order. Those that measure their box must come after those that change the layout.
const CONTROLS = [Header, Toolbar, FilterBar, SearchBox, Totals, EmptyNotice, Inspector];
const PANELS = [Timeline, SummaryView, FlameGraph, MethodTable, SourceView, Tooltip, Focus];

function startViewer() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (prefersDark.matches ? "dark" : "light");
  const address = new Address((state) => redraw({ state }));
  const scene = new Scene(openDataset(JSON.parse(byId("data").textContent)), address.read(), systemTheme());

  const redraw = (inputs) => {
    Object.assign(scene, inputs);
    for (const view of views) view.render();
  };
  // A `minor` change, such as one more letter in the search, adds no entry to the browser's history. A change that is
  // already `drawn`, such as a scroll, is only stored.
  const update = (change, { minor = false, drawn = false } = {}) => {
    scene.state = { ...scene.state, view: scene.view, ...change };
    address.write(scene.state, minor);
    if (!drawn) redraw({});
  };
  // Pins the marked line, so that new data does not move the listing to a line that has become hotter.
  const showLive = (connection, dataset) => {
    const place = dataset && scene.view === "source" && scene.place;
    if (place) update(showLine(place), { minor: true, drawn: true });
    redraw({ connection, dataset: dataset ?? scene.dataset });
  };
  const views = [...CONTROLS, ...PANELS].map((View) => new View(scene, update));

  redraw({});
  listenForShortcuts(scene, update);
  prefersDark.addEventListener("change", () => redraw({ systemTheme: systemTheme() }));
  if (byId("data").dataset.live === "true") followLiveData(showLive);
}

startViewer();
