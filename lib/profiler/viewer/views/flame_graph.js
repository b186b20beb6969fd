import { NO_CURSOR, NO_ZOOM } from "../model/changes.js";
import { layOutFlame } from "../model/flame_layout.js";
import { byId, hasModifier, isTextField } from "./dom.js";
import { FLAME_ROW_PX, flamePainter } from "./flame_painter.js";
import { formatLocation, formatWeight, nodeTitle } from "./format.js";
import { RowCanvas } from "./row_canvas.js";
import { giveTooltip } from "./tooltip.js";

// Rows further than this below the window are laid out when the user scrolls towards them.
const ROWS_AHEAD = 200;

export class FlameGraph {
  #scene;
  #update;
  #surface;
  #rows = [];
  // The state that was last drawn.
  #shown = {};
  #box = byId("flame");

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
    this.#surface = new RowCanvas(this.#box, FLAME_ROW_PX, () => this.render());
    this.#box.addEventListener("scroll", () => this.#noteScroll());
    giveTooltip(this.#surface.canvas, (point) => this.#describe(point));
    this.#surface.canvas.addEventListener("click", (event) => this.#zoomTo(this.#nodeAt(event)));
    document.addEventListener("keydown", (event) => this.#press(event));
  }

  render() {
    if (this.#box.hidden) {
      this.#shown = {};
      return;
    }
    const { focus, cursor, state } = this.#scene;
    // Every change that moves the cursor makes a new array. A scroll or a live update does not, so
    // identity tells them apart.
    const hasMoved = state.cursor !== this.#shown.cursor || state.scroll !== this.#shown.scroll;
    this.#shown = state;
    const offset = hasMoved ? state.scroll : null;
    const target = cursor.parent || state.cursor.length > 0 || state.inverted ? cursor : cursor.fork;
    const lastRow = Math.max(this.#surface.lastRowInSight, target.depth, offset / FLAME_ROW_PX);
    this.#rows = layOutFlame(focus, this.#surface.width, lastRow + ROWS_AHEAD);
    const row = hasMoved && offset === null ? target.depth : undefined;
    this.#surface.paint(this.#rows, flamePainter(this.#scene), { row, offset });
    if (row === undefined) return;
    // In a small window the page scrolls too.
    if (state.cursor.length > 0) this.#box.scrollIntoView({ block: "nearest" });
    if (this.#box.scrollTop > 0) this.#noteScroll();
  }

  #noteScroll() {
    if (this.#box.hidden) return;
    this.#update({ scroll: Math.max(0, Math.round(this.#box.scrollTop)) }, { minor: true, drawn: true });
    this.#shown = this.#scene.state;
  }

  #nodeAt(point) {
    const { x, row } = this.#surface.locate(point);
    return this.#rows[row]?.find((box) => x >= box.x && x < box.x + box.width)?.node;
  }

  #describe(point) {
    const node = this.#nodeAt(point);
    this.#surface.canvas.style.cursor = node ? "pointer" : "";
    if (!node) return [];
    const weight = formatWeight(this.#scene.selection, node.after, node.before);
    return [nodeTitle(node), weight, node.method && formatLocation(node.method)];
  }

  // Clicking the top row undoes the zoom of this tree. A second click undoes that of the opposite tree.
  #zoomTo(node) {
    if (!node) return;
    const { focus, zoomFields } = this.#scene;
    const zoom = node.parent || focus.parent ? { [zoomFields[0]]: node.path, ...NO_CURSOR } : NO_ZOOM;
    this.#update({ ...zoom, selected: node.method?.key ?? "" });
  }

  // The arrow keys work while any control has the focus, unless that control uses them itself.
  #press(event) {
    const { key, target } = event;
    if (this.#box.hidden || hasModifier(event) || isTextField(target)) return;
    if (target.closest("select, dialog, #tracks")) return;
    const { cursor } = this.#scene;
    const row = this.#rows[cursor.depth]?.map((box) => box.node) ?? [];
    const moves = {
      ArrowUp: () => cursor.parent,
      ArrowDown: () => this.#rows[cursor.depth + 1]?.find((box) => box.node.parent === cursor)?.node,
      ArrowLeft: () => row[row.indexOf(cursor) - 1],
      ArrowRight: () => row[row.indexOf(cursor) + 1],
    };
    if (key === "Enter" && target === this.#box) this.#zoomTo(cursor);
    if (!Object.hasOwn(moves, key)) return;
    event.preventDefault();
    this.#box.focus({ preventScroll: true });
    const node = moves[key]();
    if (!node) return;
    // An empty path would mean the frame that is zoomed to, so the root's path is a key that no method has.
    const cursorPath = node.parent ? node.path : ["-"];
    this.#update({ cursor: cursorPath, scroll: null, selected: node.method?.key ?? "" }, { minor: true });
  }
}
