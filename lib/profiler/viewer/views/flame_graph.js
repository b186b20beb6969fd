import { layOutFlame } from "../model/flame_layout.js";
import { byId } from "./dom.js";
import { FLAME_ROW_PX, flamePainter } from "./flame_painter.js";
import { formatLocation, formatWeight, frameTitle } from "./format.js";
import { RowCanvas } from "./row_canvas.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

// Rows further than this below the window are laid out when the user scrolls towards them.
const ROWS_AHEAD = 200;

export class FlameGraph {
  #scene;
  #update;
  #surface;
  #rows = [];
  #box = byId("flame");

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
    this.#surface = new RowCanvas(this.#box, FLAME_ROW_PX, () => this.render());
    this.#surface.canvas.addEventListener("pointermove", (event) => this.#describe(event));
    this.#surface.canvas.addEventListener("click", (event) => this.#zoomTo(this.#nodeAt(event)));
    this.#box.addEventListener("keydown", (event) => this.#press(event));
  }

  render() {
    if (this.#box.hidden) return;
    const focus = this.#scene.callTree.follow(this.#scene.state.zoom);
    this.#rows = layOutFlame(focus, this.#surface.width, this.#surface.lastRowInSight + ROWS_AHEAD);
    this.#surface.paint(this.#rows, flamePainter(this.#scene, focus, this.#cursor));
  }

  get #cursor() {
    return this.#scene.callTree.follow(this.#scene.state.cursor);
  }

  #nodeAt(event) {
    const { x, row } = this.#surface.locate(event);
    return this.#rows[row]?.find((box) => x >= box.x && x < box.x + box.width)?.node;
  }

  #describe(event) {
    const node = this.#nodeAt(event);
    this.#surface.canvas.style.cursor = node ? "pointer" : "";
    if (!node) {
      hideTooltip();
      return;
    }
    const weight = formatWeight(this.#scene.selection, node.after, node.before);
    showTooltip(event, frameTitle(node.method), [weight, node.method && formatLocation(node.method)]);
  }

  #zoomTo(node) {
    if (!node) return;
    hideTooltip();
    this.#update({ zoom: node.path, cursor: node.path, selected: node.method?.key });
  }

  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const cursor = this.#cursor;
    const row = this.#rows[cursor.depth]?.map((box) => box.node) ?? [];
    const moves = {
      ArrowUp: () => cursor.parent,
      ArrowDown: () => this.#rows[cursor.depth + 1]?.find((box) => box.node.parent === cursor)?.node,
      ArrowLeft: () => row[row.indexOf(cursor) - 1],
      ArrowRight: () => row[row.indexOf(cursor) + 1],
    };
    if (event.key === "Enter") this.#zoomTo(cursor);
    if (!Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    const node = moves[event.key]();
    if (!node) return;
    this.#update({ cursor: node.path, selected: node.method?.key });
    this.#surface.reveal(node.depth);
  }
}
