import { byId, showText } from "./dom.js";
import { formatTime } from "./format.js";

const ERROR_CHARACTERS = 160;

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
    showText(byId("subject"), subject);
    showText(byId("status"), request?.status ?? (request?.error && "raised"));
    byId("status").classList.toggle("good", Number(request?.status) < 400);
    renderError(request ?? {});
    showText(byId("filter"), dataset.filter);
    showText(byId("connection"), connection?.status);
    byId("connection").classList.toggle("good", connection?.status === "live");
    byId("connection").classList.toggle("plain", Boolean(connection?.note));
    showText(byId("ending"), connection?.note);
    showText(byId("about"), describeRecording(dataset));
  }
}

// One line says what was raised, and where. It expands to the whole message and the backtrace.
function renderError({ error, raised_at: place, backtrace }) {
  byId("error").hidden = !error;
  if (!error) return;
  const [start] = error.slice(0, ERROR_CHARACTERS).split("\n");
  const where = place ? ` at ${place}` : "";
  showText(byId("error-title"), `The application raised ${start}${start === error ? "" : "…"}${where}`);
  showText(byId("error-details"), [error, backtrace].filter(Boolean).join("\n\n"));
}

function describeRecording({ startedAtMs, durationNs, samples: { intervalNs } }) {
  const started = new Date(startedAtMs).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  const interval = intervalNs > 0 && `${formatTime(intervalNs)} interval`;
  return [durationNs > 0 && `${formatTime(durationNs)} recorded`, interval, startedAtMs > 0 && started]
    .filter(Boolean)
    .join(" · ");
}
