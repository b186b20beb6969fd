// Functions that the driver runs inside the page. Each is sent as text, so none can call another.

// A canvas has no text to query, so note each label as it is painted. Setting the width wipes a canvas.
export function recordPaintedText() {
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    const point = this.getTransform().transformPoint({ x, y });
    this.canvas.painted.push({ text, x: point.x, y: point.y });
    fillText.call(this, text, x, y);
  };
  const width = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, "width");
  Object.defineProperty(HTMLCanvasElement.prototype, "width", {
    ...width,
    set(value) {
      this.painted = [];
      width.set.call(this, value);
    },
  });
}

// Each label with its place on the page and the colour of its box.
export function painted(selector) {
  const canvas = document.querySelector(`${selector} canvas`);
  const { left, top } = canvas.getBoundingClientRect();
  const colorAt = (x, y) => [...canvas.getContext("2d").getImageData(x - 2, y, 1, 1).data].slice(0, 3);
  return (canvas.painted ?? []).map(({ text, x, y }) => ({ text, x: left + x, y: top + y, color: colorAt(x, y) }));
}

export function pixel(selector, x, y) {
  const canvas = document.querySelector(`${selector} canvas`);
  const { left, top } = canvas.getBoundingClientRect();
  return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data].slice(0, 3);
}

export function texts(selector) {
  const nodes = [...document.querySelectorAll(selector)];
  return nodes.filter((node) => (node.closest("select") ?? node).checkVisibility()).map((node) => node.textContent);
}

export function rows(selector) {
  const texts = (cell) => [...cell.childNodes].map((node) => node.textContent);
  return [...document.querySelectorAll(selector)].map((row) => [...row.children].map(texts));
}

export function values(selector) {
  return [...document.querySelectorAll(selector)].map(({ value }) => value);
}

// Whether the first match is what the window shows at its centre.
export function inSight(selector) {
  const node = document.querySelector(selector);
  const { x, y, width, height } = node.getBoundingClientRect();
  return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}

export function selectText(selector) {
  if (selector) getSelection().selectAllChildren(document.querySelector(selector));
  else getSelection().removeAllRanges();
}

export function box(selector) {
  return document.querySelector(selector).getBoundingClientRect().toJSON();
}

// Scrolls to the first match, or the first with this text, and gives its centre.
export function reach(selector, text) {
  const node = [...document.querySelectorAll(selector)].find((each) => !text || each.textContent === text);
  if (!node?.checkVisibility()) throw new Error("no such element shows");
  node.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = node.getBoundingClientRect();
  return [Math.round(x + width / 2), Math.round(y + height / 2)];
}

export function scroll(selector, pixels) {
  document.querySelector(selector).scrollBy(0, pixels);
}

export function focus(selector) {
  document.querySelector(selector).focus();
}

export function focused() {
  const { id, value } = document.activeElement;
  return id || value;
}

export function fill(selector, value) {
  const input = Object.assign(document.querySelector(selector), { value });
  input.focus();
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

// No driver reaches into an open menu.
export function choose(selector, text) {
  const menu = document.querySelector(selector);
  menu.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
  menu.focus();
  [...menu.options].find((option) => option.textContent === text).selected = true;
  menu.dispatchEvent(new Event("change", { bubbles: true }));
}

export function url() {
  return location.href;
}

export function fetched() {
  return performance.getEntriesByType("resource").map(({ name }) => name);
}

export function travel(steps) {
  return new Promise((resolve) => {
    window.addEventListener("popstate", () => resolve(), { once: true });
    history.go(steps);
  });
}

// The texts of the matches that reach past the window's sides, or that their own box cuts short.
export function cutOff(selector) {
  const isCut = (node) => {
    const { left, right } = node.getBoundingClientRect();
    return (
      left < 0 ||
      right > innerWidth + 0.5 ||
      (!node.matches("input, select") && node.scrollWidth > node.clientWidth + 1)
    );
  };
  const nodes = [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility() && isCut(node));
  return nodes.map((node) => node.id || node.textContent);
}

// Each text in sight with its colour and the colour behind it, as [red, green, blue].
export function textColors() {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const flatten = (layers) => {
    for (const color of layers) {
      context.fillStyle = color;
      context.fillRect(0, 0, 1, 1);
    }
    return [...context.getImageData(0, 0, 1, 1).data].slice(0, 3);
  };
  const bar = (style) => (style.backgroundImage === "none" ? [] : [style.getPropertyValue("--bar")]);
  const layers = (node) => {
    const style = node && getComputedStyle(node);
    return node ? [...layers(node.parentElement), style.backgroundColor, ...bar(style)] : [];
  };
  const ownText = (node) =>
    [...node.childNodes]
      .map((child) => child.nodeValue ?? "")
      .join("")
      .trim();
  return [...document.body.querySelectorAll("*")]
    .filter((node) => node.checkVisibility() && ownText(node))
    .map((node) => ({
      text: ownText(node),
      color: flatten([getComputedStyle(node).color]),
      behind: flatten(layers(node)),
    }));
}
