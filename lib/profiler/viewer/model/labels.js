import { STATE, THREAD } from "./dataset.js";

// These must match Report::Filter::STATE_ALIASES.
const STATE_ALIASES = new Map([
  ["gvl", "waiting for gvl"],
  ["cpu wait", "waiting for cpu"],
  ["fiber", "waiting in a fiber"],
]);

// Returns the [key, value] that "key=value" names, or null if no sample has it. Both parts may contain "=" themselves.
export function parseLabel({ labelValues }, text) {
  for (let at = text.indexOf("="); at >= 0; at = text.indexOf("=", at + 1)) {
    const [typedKey, typed] = [text.slice(0, at), text.slice(at + 1)];
    const key = labelValues.has(typedKey) ? typedKey : typedKey.trim();
    const values = labelValues.get(key) ?? new Set();
    const value = values.has(typed) ? typed : [...values].find(valueTest(key, typed.trim()));
    if (value !== undefined) return [key, value];
  }
  return null;
}

function valueTest(key, typed) {
  // A thread's key may begin with its pid.
  if (key === THREAD) return (value) => value === typed || value.endsWith(`-${typed}`);
  const state = typed.toLowerCase().replace(/[_-]/g, " ");
  const wanted = key === STATE ? (STATE_ALIASES.get(state) ?? state) : typed;
  return (value) => value === wanted;
}
