// Changes of state that more than one control can ask for. Each returns the fields to replace.

export function filterBy({ filters }, key, value) {
  const others = filters.filter(([other]) => other !== key);
  return { filters: value === undefined ? others : [...others, [key, value]] };
}

export function toggleOrigin({ hidden }, origin) {
  return { hidden: hidden.includes(origin) ? hidden.filter((other) => other !== origin) : [...hidden, origin] };
}

export function toggleInversion({ inverted }) {
  return { inverted: !inverted, zoom: [], cursor: [] };
}

export function toggleTheme({ theme }) {
  return { theme: theme === "dark" ? "light" : "dark" };
}

export function openSource(method) {
  if (!method?.file?.lines) return {};
  return { view: "source", selected: method.key, place: { path: method.file.path, method: method.key } };
}
