import { byId, element } from "./dom.js";

const TOOLTIP_GAP_PX = 14;
const describers = new WeakMap();

// `describe({ clientX, clientY })` gives the lines for that point of the element, the title first, or nothing.
export function giveTooltip(target, describe) {
  describers.set(target, describe);
}

// Describes whatever is under the pointer now, so that it follows a scroll or a live update.
export class Tooltip {
  #pointer = null;

  constructor() {
    const follow = (pointer) => {
      this.#pointer = pointer;
      this.render();
    };
    document.addEventListener("pointermove", (event) => follow(event.buttons ? null : event));
    for (const type of ["pointerdown", "keydown"]) document.addEventListener(type, () => follow(null));
    document.documentElement.addEventListener("pointerleave", () => follow(null));
    // Waits for the canvas to draw what has come into sight.
    document.addEventListener("scroll", () => requestAnimationFrame(() => this.render()), true);
  }

  render() {
    const tooltip = byId("tooltip");
    const { clientX, clientY } = this.#pointer ?? {};
    const target = this.#pointer && document.elementFromPoint(clientX, clientY);
    const [title, ...lines] = describers.get(target)?.(this.#pointer) ?? [];
    tooltip.hidden = title === undefined;
    if (tooltip.hidden) return;
    const details = lines.filter(Boolean).map((line) => element("div", {}, line));
    tooltip.replaceChildren(element("strong", {}, title), ...details);
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const below = clientY + TOOLTIP_GAP_PX;
    const x = Math.max(0, Math.min(clientX + TOOLTIP_GAP_PX, innerWidth - width - TOOLTIP_GAP_PX));
    const y = below + height < innerHeight ? below : clientY - TOOLTIP_GAP_PX - height;
    tooltip.style.translate = `${x}px ${y}px`;
  }
}
