import { byId, element, fill } from "./dom.js";
import { formatShare, formatTime, formatValue, formatWeight, metricTitle } from "./format.js";

// The figures about the profile as a whole.
export class Summary {
  #scene;

  constructor(scene) {
    this.#scene = scene;
  }

  render() {
    const { dataset, state, search, selection, isEmpty } = this.#scene;
    byId("about").textContent = describeRecording(dataset);
    byId("too-few-samples").textContent = this.#describeTooFewSamples();
    byId("too-few-samples").hidden = !byId("too-few-samples").textContent;
    byId("connection").hidden = !state.connection;
    byId("connection").textContent = state.connection;
    byId("connection").dataset.connection = state.connection;
    byId("matches").textContent = search ? `${formatShare(search.total, selection.after.total[0])} matched` : "";
    byId("empty").hidden = !isEmpty;
    byId("empty").textContent =
      dataset.samples.stack.length === 0
        ? "This profile has no samples."
        : "No samples match this measure and filters.";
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

  #describeTotal() {
    const { dataset, metric, selection } = this.#scene;
    const { after, before, unit } = selection;
    const total = after.total[0];
    const whole = dataset.samples.values[metric].reduce((sum, value) => sum + value, 0);
    const figure = before ? formatWeight(selection, total, before.total[0]) : formatValue(total, unit);
    const notes = [metricTitle(dataset.types[metric])];
    if (!before && Math.abs(whole - total) >= 0.5) notes.push(`${formatShare(total, whole)} of the profile`);
    if (after.self[0]) notes.push(`${formatShare(after.self[0], total)} has no frame to show`);
    return [element("strong", {}, figure), element("span", { className: "muted" }, ` ${notes.join(" · ")}`)];
  }
}

function describeRecording({ startedAtMs, durationNs, samples: { intervalNs } }) {
  const started = new Date(startedAtMs).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  const interval = intervalNs > 0 && `${formatTime(intervalNs)} interval`;
  return [durationNs > 0 && `${formatTime(durationNs)} recorded`, interval, startedAtMs > 0 && started]
    .filter(Boolean)
    .join(" · ");
}
