import { byId, element, fill, showText } from "./dom.js";
import { formatCount, formatShare, formatValue, formatWeight, metricTitle } from "./format.js";

// The figures about the selected samples as a whole.
export class Totals {
  #scene;

  constructor(scene) {
    this.#scene = scene;
  }

  render() {
    const { dataset, view, isEmpty } = this.#scene;
    const showsSamples = view !== "summary";
    showText(byId("too-few-samples"), showsSamples && this.#describeTooFewSamples());
    showText(byId("empty"), showsSamples && isEmpty && this.#describeEmptiness());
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

  #describeEmptiness() {
    const { dataset, range, connection } = this.#scene;
    if (dataset.samples.stack.length === 0) return "This profile has no samples.";
    if (connection && range?.[1] <= dataset.timeline?.range[0]) {
      return "The selected range has left the window. Press Esc, or remove the range above.";
    }
    const hint = dataset.samples.idle && !this.#scene.showsIdle ? " Idle time is left out." : "";
    return `No samples match this measure and filters.${hint}`;
  }

  #describeTotal() {
    const { dataset, metric, selection, range, connection } = this.#scene;
    const { after, before, unit } = selection;
    const total = after.total[0];
    const { values, idle } = dataset.samples;
    const sumWhere = (test) => values[metric].reduce((sum, value, sample) => (test(sample) ? sum + value : sum), 0);
    const leftOut = sumWhere((sample) => idle?.[sample] && !this.#scene.showsIdle);
    const whole = sumWhere(() => true) - leftOut;
    const figure = before ? formatWeight(selection, total, before.total[0]) : formatValue(total, unit);
    const notes = [metricTitle(dataset.types[metric])];
    if (!before && Math.abs(whole - total) >= 0.5) notes.push(`${formatShare(total, whole)} of the profile`);
    if (leftOut > 0) notes.push("idle time left out");
    if (!before && dataset.hasFiberWaits) notes.push(this.#describeFiberWaits());
    if (after.self[0]) notes.push(`${formatShare(after.self[0], total)} has no frame to show`);
    if (connection && total && range?.[0] < dataset.timeline?.range[0])
      notes.push("part of the range has left the window");
    const text = notes.filter(Boolean).join(" · ");
    return [element("strong", {}, figure), element("span", { className: "muted" }, ` ${text}`)];
  }

  // Fibers wait side by side, so their time can be thousands of times the profile's length.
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
