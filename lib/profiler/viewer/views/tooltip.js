import { byId, element } from "./dom.js";

const TOOLTIP_GAP_PX = 14;

export function showTooltip({ clientX, clientY }, title, lines) {
  const tooltip = byId("tooltip");
  const details = lines.filter(Boolean).map((line) => element("div", {}, line));
  tooltip.replaceChildren(element("strong", {}, title), ...details);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const below = clientY + TOOLTIP_GAP_PX;
  const x = Math.max(0, Math.min(clientX + TOOLTIP_GAP_PX, innerWidth - width - TOOLTIP_GAP_PX));
  const y = below + height < innerHeight ? below : clientY - TOOLTIP_GAP_PX - height;
  tooltip.style.translate = `${x}px ${y}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
