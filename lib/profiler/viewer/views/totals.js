import { LEFT_OUT } from "../model/dataset.js";
import { byId, element, fill, showText } from "./dom.js";
import { formatCount, formatShare, formatValue, formatWeight, metricTitle, nodeTitle } from "./format.js";

const LEFT_OUT_TITLES = { idle: "idle time", boot: "boot" };

// The figures about the selected samples as a whole.
export class Totals {
  #scene;

  constructor(scene) {
    this.#scene = scene;
  }

  render() {
    const { dataset, view, isEmpty } = this.#scene;
    showText(byId("too-few-samples"), view !== "summary" && !isEmpty && this.#describeTooFewSamples());
    showText(byId("lost-zoom"), view === "flame" && !isEmpty && this.#describeLostZoom());
    fill(byId("total"), dataset.types.length > 0 ? this.#describeTotal() : []);
  }

  #describeTooFewSamples() {
    const { dataset, metric, selection } = this.#scene;
    const count = Math.min(selection.after.sampleCount, selection.before?.sampleCount ?? Infinity);
    if (count >= dataset.enoughSamples) return "";
    const title = metricTitle(dataset.types[metric]);
    const points = Math.round(100 / Math.sqrt(Math.max(count, 1)));
    return `Too few samples to trust (${title} ${count}): a share can be off by ${points} percentage points.`;
  }

  #describeLostZoom() {
    const { state, zoomFields, focus, connection } = this.#scene;
    if (focus.depth === state[zoomFields[0]].length) return "";
    const reason = connection ? "has left the window, or does not pass the filters" : "has none of these samples";
    return `The frame that you zoomed to ${reason}. The graph shows ${nodeTitle(focus)} in its place.`;
  }

  #describeTotal() {
    const { dataset, state, metric, folds, selection, range, connection } = this.#scene;
    const { after, before, unit } = selection;
    const total = after.total[0];
    const { values } = dataset.samples;
    const sumWhere = (test) => values[metric].reduce((sum, value, sample) => (test(sample) ? sum + value : sum), 0);
    const sides = [dataset.samples, dataset.baseline];
    const leftOut = LEFT_OUT.filter((kind) => folds && !state[kind] && sides.some((side) => side?.[kind]));
    const whole = sumWhere((sample) => !leftOut.some((kind) => dataset.samples[kind]?.[sample]));
    const missed = leftOut.filter((kind) => before || sumWhere((sample) => dataset.samples[kind][sample]));
    const figure = before ? formatWeight(selection, total, before.total[0]) : formatValue(total, unit);
    const notes = [metricTitle(dataset.types[metric])];
    if (!before && Math.abs(whole - total) >= 0.5) notes.push(`${formatShare(total, whole)} of the profile`);
    if (missed.length > 0) notes.push(`${missed.map((kind) => LEFT_OUT_TITLES[kind]).join(" and ")} left out`);
    if (!before && dataset.hasFiberWaits) notes.push(this.#describeFiberWaits());
    if (after.self[0]) notes.push(`${formatShare(after.self[0], total)} has no frame to show`);
    if (connection && total && range?.[0] < dataset.timeline?.range[0])
      notes.push("part of the range has left the window");
    const text = notes.filter(Boolean).join(" · ");
    return [element("strong", {}, figure), element("span", { className: "muted" }, ` ${text}`)];
  }

  // Fibers wait concurrently, so their time can be thousands of times the profile's duration.
  #describeFiberWaits() {
    const { dataset, range, selection, fiberWaits } = this.#scene;
    if (!fiberWaits || selection.unit !== "nanoseconds") return "";
    const [threads, fibers] = [selection.after.total[0] - fiberWaits, fiberWaits].map((time) =>
      formatValue(Math.round(time), selection.unit),
    );
    const length = range ? range[1] - range[0] : dataset.durationNs;
    const crowd = fiberWaits > length && length > 0 ? `, ${formatCount(fiberWaits / length)} at a time` : "";
    return `${threads} in threads + ${fibers} in waiting fibers${crowd}`;
  }
}
