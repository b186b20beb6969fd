import { filterBy, measuresToTry } from "./changes.js";

// Finds out why a view is empty. Returns each choice that would show something if it alone were undone, as { cause,
// subject, change }. If no single choice would, the cause is "filters", which undoes them all. Returns an empty list if
// the samples have no frames.
export function findWaysOut(scene) {
  const { state, range } = scene;
  const undoings = [
    { cause: "range", change: { range: null }, applies: range },
    { cause: "search", change: { search: "" }, applies: scene.search },
    { cause: "idle", change: { idle: true }, applies: !state.idle },
    { cause: "boot", change: { boot: true }, applies: !state.boot },
    { cause: "fibers", change: { noFibers: false }, applies: state.noFibers },
    { cause: "hidden", change: { hidden: [] }, applies: state.hidden.length > 0 },
    { cause: "through", change: { through: "" }, applies: state.through },
    ...state.filters.map((pair) => ({
      cause: "label",
      subject: pair,
      change: filterBy(scene, pair[0]),
      applies: true,
    })),
  ].filter(({ applies }) => applies);
  const helps = ({ change }) => !scene.after({ metric: scene.type?.name, ...change }).isEmpty;
  const measure = measuresToTry(scene)
    .map((type) => ({ cause: "measure", subject: type, change: { metric: type.name } }))
    .find(helps);
  const ways = [...undoings.filter(helps), measure].filter(Boolean);
  // Clearing the search comes last, because the user still wants to find what they searched for.
  if (ways.length > 0) return ways.sort((a, b) => (a.cause === "search") - (b.cause === "search"));
  const all = Object.assign({}, ...undoings.map(({ change }) => change), { filters: [] });
  return [{ cause: "filters", change: all }].filter(helps);
}
