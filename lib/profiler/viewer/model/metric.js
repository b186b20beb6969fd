// Chooses the metric to show until the user picks one.

import { FIBER_WAIT, STATE, typeIndex } from "./dataset.js";
import { sumByLabels } from "./shares.js";

// This is above 1, because a thread that joins a busy one waits for as long as that one runs.
const WAITING_PER_CPU = 1.5;

// Chooses wall time if the samples in view mostly wait. Waits for the GVL or for a core do not count, because someone's
// CPU time explains them. A diff uses the first metric of its summary.
export function explainingMetric(dataset, shares) {
  if (dataset.baseline) return Math.max(typeIndex(dataset, dataset.summary.metric), 0);
  const [usual, cpu, wall] = [dataset.defaultType, "cpu", "wall"].map((name) => typeIndex(dataset, name));
  if (usual !== cpu || cpu < 0 || wall < 0) return Math.max(usual, 0);

  const waits = (labels) => [undefined, "blocked", FIBER_WAIT].includes(labels.get(STATE));
  const sum = (metric, test) => sumByLabels(dataset, dataset.samples, shares.after, metric, test);
  return sum(wall, waits) - sum(cpu, waits) > WAITING_PER_CPU * sum(cpu, () => true) ? wall : cpu;
}
