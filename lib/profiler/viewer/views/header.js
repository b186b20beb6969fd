import { byId, showText } from "./dom.js";
import { formatTime } from "./format.js";

// Says what was profiled, and when.
export class Header {
  #scene;

  constructor(scene) {
    this.#scene = scene;
  }

  render() {
    const { dataset, connection } = this.#scene;
    const { request, names } = dataset;
    const subject = request ? `${request.method} ${request.path}` : names.join(" → ");
    document.title = subject ? `${subject} · Profile` : "Profile";
    byId("subject").textContent = subject;
    showText(byId("status"), request?.status ?? (request?.error && "raised"));
    byId("status").classList.toggle("good", Number(request?.status) < 400);
    showText(byId("error"), request?.error && `The application raised ${request.error}`);
    showText(byId("connection"), connection);
    byId("connection").classList.toggle("good", connection === "live");
    byId("connection").classList.toggle("plain", connection === "ended");
    byId("about").textContent = describeRecording(dataset);
  }
}

function describeRecording({ startedAtMs, durationNs, samples: { intervalNs } }) {
  const started = new Date(startedAtMs).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  const interval = intervalNs > 0 && `${formatTime(intervalNs)} interval`;
  return [durationNs > 0 && `${formatTime(durationNs)} recorded`, interval, startedAtMs > 0 && started]
    .filter(Boolean)
    .join(" · ");
}
