import { filterBy } from "../model/changes.js";
import { STATES, THREAD } from "../model/dataset.js";
import { rssByColumn, timeByColumn } from "../model/tracks.js";
import { byId, element, fill, hasModifier, showText } from "./dom.js";
import { formatBytes, formatCount, formatMoment, formatShare, formatTime } from "./format.js";
import { RowCanvas } from "./row_canvas.js";
import { giveTooltip } from "./tooltip.js";
import { TRACK_PX, trackPainter, trackTitle } from "./track_painter.js";

const POINTER_SLACK_PX = 3;
const SHORTEST_RANGE_NS = 1000;
const RULER_STEP_PX = 180;
const NAME_PX = 170;
// How far each key moves the two ends of the range, as shares of its length.
const RANGE_KEYS = {
  "+": [0.25, -0.25],
  "=": [0.25, -0.25],
  "-": [-0.5, 0.5],
  ArrowLeft: [-0.25, -0.25],
  ArrowRight: [0.25, 0.25],
};

export class Timeline {
  #scene;
  #update;
  #surface;
  #brush = null;
  // The index of the track that has the keyboard focus.
  #current = null;

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
    this.#surface = new RowCanvas(byId("tracks"), TRACK_PX, () => this.render());
    const { canvas } = this.#surface;
    canvas.addEventListener("pointerdown", (event) => this.#grab(event));
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("lostpointercapture", () => this.#release());
    byId("tracks").addEventListener("keydown", (event) => this.#press(event));
    byId("tracks").addEventListener("blur", () => this.#moveTo(null));
    byId("timeline-title").addEventListener("click", (event) => {
      event.preventDefault();
      update({ noTimeline: !scene.state.noTimeline });
    });
    giveTooltip(canvas, (point) => this.#describe(point));
  }

  render(rowToReveal) {
    const { dataset, state, view } = this.#scene;
    const box = byId("timeline");
    box.hidden = !dataset.timeline || view === "summary";
    box.open = !state.noTimeline;
    byId("fiber-key").hidden = !dataset.hasFiberWaits;
    if (box.hidden || !box.open) return;
    const { tracks } = this.#scene;
    const layout = { range: this.#range, left: this.#left, width: this.#surface.width };
    this.#surface.paint(tracks, trackPainter(layout, this.#brush, tracks[this.#current]), { row: rowToReveal });
    this.#renderRuler();
    showText(byId("timeline-note"), this.#note);
  }

  #renderRuler() {
    const [from, to] = this.#range;
    const steps = Math.max(1, Math.floor((this.#surface.width - this.#left) / RULER_STEP_PX));
    const step = (to - from) / steps;
    const mark = (_, index) => element("span", {}, formatMoment(from + index * step, step / 10));
    fill(byId("ruler"), Array.from({ length: steps + 1 }, mark));
    byId("ruler").style.marginLeft = `${this.#left}px`;
    byId("ruler").style.width = `${this.#surface.width - this.#left}px`;
  }

  get #note() {
    const { tracks, metric, dataset } = this.#scene;
    const track = tracks[this.#current];
    if (track) return [trackTitle(track), ...describeTrack(track, this.#range)].filter(Boolean).join(" · ");
    const { values, end } = dataset.samples;
    const untimed = values[metric]?.some((value, sample) => value && !Number.isFinite(end[sample]));
    return untimed ? "Some samples have no time: they are missing here and from any range." : "Drag to select a range.";
  }

  // The x position where the names end and the tracks begin.
  get #left() {
    return Math.min(NAME_PX, Math.round(this.#surface.width / 3));
  }

  get #whole() {
    return this.#scene.dataset.timeline.range;
  }

  get #range() {
    return this.#scene.range ?? this.#whole;
  }

  #timeAt(x) {
    const [from, to] = this.#range;
    return from + ((to - from) * (x - this.#left)) / (this.#surface.width - this.#left);
  }

  #grab(event) {
    if (event.button !== 0) return;
    const { x, row } = this.#surface.locate(event);
    if (x >= this.#left) {
      this.#brush = [x, x];
      event.target.setPointerCapture(event.pointerId);
    } else {
      this.#pickThread(row);
    }
  }

  #pickThread(row) {
    const { tracks, state } = this.#scene;
    const thread = tracks[row]?.thread;
    if (!thread) return;
    this.#current &&= 0;
    this.#update(filterBy(this.#scene, THREAD, new Map(state.filters).has(THREAD) ? undefined : thread));
  }

  #drag(event) {
    if (!this.#brush) return;
    this.#brush[1] = Math.min(Math.max(this.#surface.locate(event).x, this.#left), this.#surface.width);
    this.render();
  }

  #release() {
    if (!this.#brush) return;
    const [left, right] = this.#brush.sort((a, b) => a - b);
    this.#brush = null;
    if (right - left > POINTER_SLACK_PX) this.#select(this.#timeAt(left), this.#timeAt(right));
    else this.render();
  }

  #press(event) {
    const { key } = event;
    if (hasModifier(event)) return;
    if (Object.hasOwn(RANGE_KEYS, key)) {
      const [from, to] = this.#range;
      const [early, late] = RANGE_KEYS[key];
      this.#select(from + early * (to - from), to + late * (to - from), event.repeat);
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      const row = (this.#current ?? -1) + (key === "ArrowDown" ? 1 : -1);
      this.#moveTo(Math.max(0, Math.min(row, this.#scene.tracks.length - 1)));
    } else if (key === "Enter") {
      this.#pickThread(this.#current);
    } else {
      return;
    }
    event.preventDefault();
  }

  #moveTo(row) {
    if (row === this.#current) return;
    this.#current = row;
    this.render(row ?? undefined);
  }

  #select(from, to, minor = false) {
    const [first, last] = this.#whole;
    const length = Math.max(to - from, SHORTEST_RANGE_NS);
    const start = Math.max(first, Math.min(from, last - length));
    this.#update({ range: length < last - first ? [start, start + length].map(Math.round) : null }, { minor });
  }

  #describe(point) {
    const { x, row } = this.#surface.locate(point);
    const track = this.#scene.tracks[row];
    if (!track) return [];
    const onName = x < this.#left;
    this.#surface.canvas.style.cursor = onName ? "pointer" : "text";
    const range = onName ? this.#range : [this.#timeAt(x - POINTER_SLACK_PX), this.#timeAt(x + POINTER_SLACK_PX)];
    const place = onName ? "" : ` at ${formatMoment(this.#timeAt(x), range[1] - range[0])}`;
    return [`${trackTitle(track)}${place}`, ...describeTrack(track, range)];
  }
}

function describeTrack(track, range) {
  if (track.readings) return [`up to ${formatBytes(rssByColumn(track, range, 1)[0])}`];
  const times = timeByColumn(track, range, 1).map(([time]) => time);
  const whole = times.reduce((sum, time) => sum + time);
  if (track.fibers)
    return [`${formatCount(whole / (range[1] - range[0]))} waiting on average`, `${formatTime(whole)} in all`];
  const describe = (name, time) => time && `${name}: ${formatTime(time)} (${formatShare(time, whole)})`;
  return [...Object.keys(STATES).map((name, state) => describe(name, times[state])), describeCollections(track, range)];
}

function describeCollections({ collections }, [from, to]) {
  const found = collections.filter(({ end, duration }) => end >= from && end - duration <= to);
  if (found.length === 0) return "";
  const longest = found.reduce((a, b) => (b.duration > a.duration ? b : a));
  const text = `${longest.major ? "major" : "minor"} GC (${longest.reason}): ${formatTime(longest.duration)}`;
  return found.length === 1 ? text : `${found.length} collections; the longest is a ${text}`;
}
