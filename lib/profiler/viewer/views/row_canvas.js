import { element, themeColors } from "./dom.js";

// A canvas that scrolls over any number of rows. Browsers cap the size of a canvas, so it stays as tall as its box, and
// only the visible rows are painted.
export class RowCanvas {
  #scroller;
  #rowHeight;
  #spacer;
  canvas = element("canvas");

  constructor(scroller, rowHeight, redraw) {
    this.#scroller = scroller;
    this.#rowHeight = rowHeight;
    this.#spacer = element("div", {}, this.canvas);
    scroller.append(this.#spacer);
    scroller.addEventListener("scroll", redraw);
    new ResizeObserver(() => requestAnimationFrame(redraw)).observe(scroller);
  }

  get width() {
    return this.#spacer.clientWidth;
  }

  get lastRowInSight() {
    return Math.floor((this.#scroller.scrollTop + this.#scroller.clientHeight) / this.#rowHeight);
  }

  // Calls `paintRow(context, row)` for each visible row, with the origin at the row's top left. It first scrolls to
  // `offset`, in pixels, or until `row` is visible.
  paint(rows, paintRow, { row, offset = null }) {
    this.#spacer.style.height = `${rows.length * this.#rowHeight}px`;
    if (offset !== null) this.#scroller.scrollTop = offset;
    if (row !== undefined) this.#reveal(row);
    const context = this.#clear(Math.min(this.#scroller.clientHeight, rows.length * this.#rowHeight));
    const { scrollTop } = this.#scroller;
    const last = Math.min(this.lastRowInSight, rows.length - 1);
    for (let index = Math.floor(Math.max(scrollTop, 0) / this.#rowHeight); index <= last; index++) {
      context.save();
      context.translate(0, index * this.#rowHeight - scrollTop);
      paintRow(context, rows[index]);
      context.restore();
    }
  }

  locate({ clientX, clientY }) {
    const { left, top } = this.#spacer.getBoundingClientRect();
    return { x: clientX - left, row: Math.floor((clientY - top) / this.#rowHeight) };
  }

  // Scrolls a row that is not visible to a third of the way down, so that its callees show too.
  #reveal(row) {
    const { scrollTop, clientHeight } = this.#scroller;
    const top = row * this.#rowHeight;
    if (top < scrollTop || top + this.#rowHeight > scrollTop + clientHeight) {
      this.#scroller.scrollTop = top - (clientHeight - this.#rowHeight) / 3;
    }
  }

  #clear(height) {
    const { canvas, width } = this;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    canvas.style.height = `${height}px`;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.fillStyle = themeColors(["page"]).page;
    context.fillRect(0, 0, width, height);
    context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    context.textBaseline = "middle";
    return context;
  }
}

function cutEnd(text, length) {
  return `${text.slice(0, length)}…`;
}

// This suits names that differ only at their end, as those of a pool's threads do.
export function cutMiddle(text, length) {
  return `${text.slice(0, Math.floor(length / 2))}…${text.slice(-Math.ceil(length / 2))}`;
}

// Returns the first of the texts that fits, or else the last one, shortened to fit.
export function fitText(context, texts, width, shorten = cutEnd) {
  const widthOf = (text) => context.measureText(text).width;
  const whole = texts.find((text) => widthOf(text) <= width);
  if (whole !== undefined) return whole;
  const text = texts.at(-1);
  for (let length = Math.floor((text.length * width) / widthOf(text)); length > 2; length--) {
    const shortened = shorten(text, length);
    if (widthOf(shortened) <= width) return shortened;
  }
  return "";
}
