import { STATES } from "../model/dataset.js";
import { timeByColumn } from "../model/tracks.js";
import { themeColors } from "./dom.js";
import { fitText } from "./row_canvas.js";

export const TRACK_PX = 26;
export const TRACK_NAME_PX = 150;
const MARK_PX = 6;
// Samples only estimate when a state began and ended; columns of one pixel would show that noise.
const COLUMN_PX = 4;
const BAND_PX = TRACK_PX - MARK_PX - 1;
const STATE_COLORS = Object.values(STATES);

// Gives a function that paints one thread. `brush` is the pair of x positions being dragged over, if any.
export function trackPainter(range, width, brush) {
  const colors = themeColors([...STATE_COLORS, "text", "panel", "accent"]);
  const length = Math.max(1, width - TRACK_NAME_PX);
  const step = (range[1] - range[0]) / length;
  const columns = Math.ceil(length / COLUMN_PX);
  const columnRange = [range[0], range[0] + columns * COLUMN_PX * step];

  return (context, track) => {
    context.fillStyle = colors.text;
    context.fillText(fitText(context, [track.thread || "all threads"], TRACK_NAME_PX - 10), 0, MARK_PX + BAND_PX / 2);
    context.translate(TRACK_NAME_PX, 0);
    context.fillStyle = colors.panel;
    context.fillRect(0, MARK_PX, length, BAND_PX);
    paintStates(context, timeByColumn(track, columnRange, columns), COLUMN_PX * step, colors);
    context.fillStyle = colors.gc;
    for (const { end, duration, major } of track.collections) {
      if (end < range[0] || end - duration > range[1]) continue;
      const x = Math.max(0, (end - duration - range[0]) / step);
      const height = major ? MARK_PX - 1 : 2;
      context.fillRect(x, MARK_PX - 1 - height, Math.max(2, (end - range[0]) / step - x), height);
    }
    if (!brush) return;
    context.globalAlpha = 0.3;
    context.fillStyle = colors.accent;
    context.fillRect(brush[0] - TRACK_NAME_PX, 0, brush[1] - brush[0], TRACK_PX);
  };
}

// Each column stacks the share of its time that went to each state.
function paintStates(context, times, step, colors) {
  for (let column = 0; column < times[0].length; column++) {
    const sampled = times.reduce((sum, time) => sum + time[column], 0);
    let y = MARK_PX + BAND_PX;
    times.forEach((time, state) => {
      const height = (BAND_PX * time[column]) / Math.max(step, sampled);
      if (height === 0) return;
      y -= height;
      context.fillStyle = colors[STATE_COLORS[state]];
      context.fillRect(column * COLUMN_PX, y, COLUMN_PX, height);
    });
  }
}
