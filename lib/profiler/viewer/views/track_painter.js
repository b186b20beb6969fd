import { STATES } from "../model/dataset.js";
import { rssByColumn, timeByColumn } from "../model/tracks.js";
import { themeColors } from "./dom.js";
import { formatBytes, formatCount } from "./format.js";
import { cutMiddle, fitText } from "./row_canvas.js";

export const TRACK_PX = 26;
const MARK_PX = 6;
// Samples only estimate when a state began and ended; columns of one pixel would show that noise.
const COLUMN_PX = 4;
const BAND_PX = TRACK_PX - MARK_PX - 1;
const STATE_COLORS = Object.values(STATES);

export function trackTitle({ title, fibers }) {
  return fibers ? `fibers of ${title}` : title;
}

// Returns a function that paints one track, from `left` to `width`. `brush` is the pair of x positions being dragged
// over, if any, and `current` is the track that has the keyboard focus.
export function trackPainter({ range, left, width }, brush, current) {
  const colors = themeColors([...STATE_COLORS, "fiber", "native", "text", "panel", "highlight", "accent"]);
  const length = Math.max(1, width - left);
  const step = (range[1] - range[0]) / length;
  const columns = Math.ceil(length / COLUMN_PX);
  const columnNs = COLUMN_PX * step;
  const whole = [range[0], range[0] + columns * columnNs];

  // Returns the names to try, longest first, and the arguments for `paintColumns`.
  const chart = (track) => {
    if (track.readings) {
      const sizes = rssByColumn(track, whole, columns);
      const most = Math.max(...sizes);
      return [[`${track.title}, up to ${formatBytes(most)}`, track.title], [sizes], Math.max(most, 1), [colors.native]];
    }
    const times = timeByColumn(track, whole, columns);
    if (!track.fibers) {
      return [[track.title], times, columnNs, STATE_COLORS.map((name) => colors[name])];
    }
    const peak = Math.max(...times[0]) / columnNs;
    const names = ["↳ up to # fibers", "↳ # fibers"].map((text) =>
      text.replace("#", formatCount(Math.ceil(peak - 0.01))),
    );
    return [names, times.slice(0, 1), Math.max(peak, 1) * columnNs, [colors.fiber]];
  };

  return (context, track) => {
    const [names, ...columnArguments] = chart(track);
    context.fillStyle = colors.highlight;
    if (track === current) context.fillRect(0, MARK_PX, left, BAND_PX);
    context.fillStyle = colors.text;
    context.fillText(fitText(context, names, left - 12, cutMiddle), 4, MARK_PX + BAND_PX / 2);
    context.translate(left, 0);
    context.fillStyle = colors.panel;
    context.fillRect(0, MARK_PX, length, BAND_PX);
    paintColumns(context, ...columnArguments);
    context.fillStyle = colors.gc;
    paintCollections(context, track.collections ?? [], range, step);
    if (!brush) return;
    context.globalAlpha = 0.3;
    context.fillStyle = colors.accent;
    context.fillRect(brush[0] - left, 0, brush[1] - brush[0], TRACK_PX);
  };
}

// Paints each column as a stacked bar, with one colour for each time. A total of `fullNs` fills the column.
function paintColumns(context, times, fullNs, colors) {
  for (let column = 0; column < times[0].length; column++) {
    const sampled = times.reduce((sum, time) => sum + time[column], 0);
    let y = MARK_PX + BAND_PX;
    times.forEach((time, index) => {
      const height = (BAND_PX * time[column]) / Math.max(fullNs, sampled);
      if (height === 0) return;
      y -= height;
      context.fillStyle = colors[index];
      context.fillRect(column * COLUMN_PX, y, COLUMN_PX, height);
    });
  }
}

function paintCollections(context, collections, [from, to], step) {
  for (const { end, duration, major } of collections) {
    if (end < from || end - duration > to) continue;
    const x = Math.max(0, (end - duration - from) / step);
    const height = major ? MARK_PX - 1 : 2;
    context.fillRect(x, MARK_PX - 1 - height, Math.max(2, (end - from) / step - x), height);
  }
}
