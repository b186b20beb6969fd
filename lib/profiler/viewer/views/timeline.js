import { filterBy } from "../model/changes.js";
import { STATES, THREAD } from "../model/dataset.js";
import { timeByColumn } from "../model/tracks.js";
import { byId, element, fill } from "./dom.js";
import { formatMoment, formatShare, formatTime } from "./format.js";
import { RowCanvas } from "./row_canvas.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { TRACK_NAME_PX, TRACK_PX, trackPainter } from "./track_painter.js";

const POINTER_SLACK_PX = 3;
const SHORTEST_RANGE_NS = 1000;
const RULER_STEPS = 5;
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

  constructor(scene, update) {
    this.#scene = scene;
    this.#update = update;
    this.#surface = new RowCanvas(byId("tracks"), TRACK_PX, () => this.render());
    const { canvas } = this.#surface;
    canvas.addEventListener("pointerdown", (event) => this.#grab(event));
    canvas.addEventListener("pointermove", (event) => (this.#brush ? this.#drag(event) : this.#describe(event)));
    canvas.addEventListener("lostpointercapture", () => this.#release());
    byId("tracks").addEventListener("keydown", (event) => this.#press(event));
    byId("ruler").style.marginLeft = `${TRACK_NAME_PX}px`;
  }

  render() {
    const { timeline, samples } = this.#scene.dataset;
    byId("timeline").hidden = !timeline;
    if (!timeline) return;
    const [from, to] = this.#range;
    this.#surface.paint(this.#scene.tracks, trackPainter(this.#range, this.#surface.width, this.#brush));
    const step = (to - from) / RULER_STEPS;
    const moments = Array.from({ length: RULER_STEPS + 1 }, (_, index) => formatMoment(from + index * step, step / 10));
    const marks = moments.map((moment) => element("span", {}, moment));
    fill(byId("ruler"), marks);
    const untimed = samples.values[this.#scene.metric]?.some((value, sample) => value && samples.end[sample] === null);
    byId("timeline-note").textContent = untimed
      ? "Some samples have no time: they are missing here and from any range."
      : "Drag to select a range.";
  }

  get #whole() {
    return this.#scene.dataset.timeline.range;
  }

  get #range() {
    return this.#scene.state.range ?? this.#whole;
  }

  #timeAt(x) {
    const [from, to] = this.#range;
    return from + ((to - from) * (x - TRACK_NAME_PX)) / (this.#surface.width - TRACK_NAME_PX);
  }

  #grab(event) {
    if (event.button !== 0) return;
    const { x, row } = this.#surface.locate(event);
    const thread = this.#scene.tracks[row]?.thread;
    hideTooltip();
    if (x >= TRACK_NAME_PX) {
      this.#brush = [x, x];
      event.target.setPointerCapture(event.pointerId);
    } else if (thread) {
      const { state } = this.#scene;
      this.#update(filterBy(state, THREAD, new Map(state.filters).has(THREAD) ? undefined : thread));
    }
  }

  #drag(event) {
    this.#brush[1] = Math.min(Math.max(this.#surface.locate(event).x, TRACK_NAME_PX), this.#surface.width);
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
    if (!Object.hasOwn(RANGE_KEYS, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const [from, to] = this.#range;
    const [early, late] = RANGE_KEYS[event.key];
    this.#select(from + early * (to - from), to + late * (to - from));
  }

  #select(from, to) {
    const [first, last] = this.#whole;
    const length = Math.max(to - from, SHORTEST_RANGE_NS);
    const start = Math.max(first, Math.min(from, last - length));
    this.#update({ range: length < last - first ? [start, start + length] : null });
  }

  #describe(event) {
    const { x, row } = this.#surface.locate(event);
    const track = this.#scene.tracks[row];
    if (!track) return;
    const onName = x < TRACK_NAME_PX;
    this.#surface.canvas.style.cursor = onName ? "pointer" : "text";
    const range = onName ? this.#range : [this.#timeAt(x - POINTER_SLACK_PX), this.#timeAt(x + POINTER_SLACK_PX)];
    const place = onName ? "" : ` at ${formatMoment(this.#timeAt(x), range[1] - range[0])}`;
    showTooltip(event, `${track.thread}${place}`, [...describeStates(track, range), describeCollections(track, range)]);
  }
}

function describeStates(track, range) {
  const times = timeByColumn(track, range, 1).map(([time]) => time);
  const whole = times.reduce((sum, time) => sum + time);
  const describe = (name, time) => time && `${name}: ${formatTime(time)} (${formatShare(time, whole)})`;
  return Object.keys(STATES).map((name, state) => describe(name, times[state]));
}

function describeCollections({ collections }, [from, to]) {
  const found = collections.filter(({ end, duration }) => end >= from && end - duration <= to);
  if (found.length === 0) return "";
  const longest = found.reduce((a, b) => (b.duration > a.duration ? b : a));
  const text = `${longest.major ? "major" : "minor"} GC (${longest.reason}): ${formatTime(longest.duration)}`;
  return found.length === 1 ? text : `${found.length} collections; the longest is a ${text}`;
}
