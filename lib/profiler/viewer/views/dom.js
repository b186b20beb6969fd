export function byId(id) {
  return document.getElementById(id);
}

// Children are nodes or text. The viewer never parses a string as HTML, so a profile's text stays text.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// Takes any number of children, and keeps the keyboard on the control with the same value.
export function fill(parent, children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement.value : undefined;
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
  if (focused === undefined) return;
  [...parent.querySelectorAll("button, input")].find(({ value }) => value === focused)?.focus({ preventScroll: true });
}

const shownContents = new WeakMap();

// Leaves the children alone while the items stay the same, so a live update does not close an open menu.
export function fillIfChanged(parent, items, build) {
  const contents = JSON.stringify(items);
  if (shownContents.get(parent) === contents) return;
  shownContents.set(parent, contents);
  fill(parent, items.map(build));
}

// Hides the element while it has nothing to say. A screen reader would repeat a text that was set again.
export function showText(node, text) {
  node.hidden = !text;
  if (node.textContent !== (text || "")) node.textContent = text || "";
}

export function hasModifier({ altKey, ctrlKey, metaKey }) {
  return altKey || ctrlKey || metaKey;
}

export function isTextField(node) {
  return node.matches("input:not([type=checkbox])");
}

export function colorKey(color, text = "") {
  const key = element("span", { className: "key" }, text);
  key.dataset.color = color;
  return key;
}

// A table cell with a bar behind its text.
export function meterCell(share, ...children) {
  const cell = element("td", { className: "number meter" }, ...children);
  cell.style.setProperty("--share", `${Math.min(Math.abs(share) || 0, 1) * 100}%`);
  return cell;
}

// The same for a change, which is a signed share.
export function changeCell(share, text) {
  const cell = meterCell(share, text);
  cell.dataset.color = share > 0 ? "grew" : "shrank";
  return cell;
}

export function themeColors(names) {
  const style = getComputedStyle(document.documentElement);
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
}
