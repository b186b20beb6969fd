// The metric to show until the user picks one.

import { FIBER_WAIT, STATE, typeIndex } from "./dataset.js";
import { sumByLabels } from "./shares.js";

// Above 1, because a thread that joins a busy one waits for as long as that one runs.
const WAITING_PER_CPU = 1.5;
// In a diff, what changed decides. The totals count only enough to decide where next to nothing changed.
const WEIGHT_OF_TOTALS = 0.02;

// Wall time if the samples in view mostly wait. A wait for the GVL or for a core is explained by someone's CPU.
export function explainingMetric(dataset, shares) {
  const [usual, cpu, wall] = [dataset.defaultType, "cpu", "wall"].map((name) => typeIndex(dataset, name));
  if (usual !== cpu || cpu < 0 || wall < 0) return Math.max(usual, 0);

  const waits = (labels) => [undefined, "blocked", FIBER_WAIT].includes(labels.get(STATE));
  const measure = (samples, side) => {
    const sum = (metric, test) => sumByLabels(dataset, samples, side, metric, test);
    return [sum(cpu, () => true), sum(wall, waits) - sum(cpu, waits)];
  };
  const after = measure(dataset.samples, shares.after);
  const before = dataset.baseline ? measure(dataset.baseline, shares.before) : [0, 0];
  const [running, waiting] = after.map(
    (time, index) => Math.abs(time - before[index]) + WEIGHT_OF_TOTALS * (time + before[index]),
  );
  return waiting > WAITING_PER_CPU * running ? wall : cpu;
}
