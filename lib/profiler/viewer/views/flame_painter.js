import { themeColors } from "./dom.js";
import { nodeTitle, ORIGIN_TITLES } from "./format.js";
import { fitText } from "./row_canvas.js";

export const FLAME_ROW_PX = 20;
const NARROWEST_LABEL_PX = 30;
const LABEL_MARGIN_PX = 5;
const FLAME_COLORS = [...Object.keys(ORIGIN_TITLES), "marker", "match", "unchanged", "grew", "shrank", "text"];

// Returns a function that paints one row of the flame graph.
export function flamePainter({ search, found, selection, focus, cursor }) {
  const colors = themeColors(FLAME_COLORS);
  const isMatch = (node) => search && node.parent && node.stacks.some((stack) => found.marked[stack]);
  const fillOf = (node) => {
    if (selection.before) return fillByChange;
    return isMatch(node) ? fillAsMatch : fillByOrigin;
  };
  const opacityOf = (node) => {
    if (search) return isMatch(node) ? 1 : 0.35;
    return node.depth < focus.depth ? 0.5 : 1;
  };

  return (context, row) => {
    for (const { node, x, width } of row) {
      const opacity = opacityOf(node);
      context.beginPath();
      context.roundRect(x, 0, width > 2 ? width - 1 : width, FLAME_ROW_PX - 1, width > 6 ? 2 : 0);
      fillOf(node)(context, node, colors, opacity);
      context.globalAlpha = 1;
      context.fillStyle = colors.text;
      if (width >= NARROWEST_LABEL_PX) {
        const label = fitText(context, labelsFor(node), width - 2 * LABEL_MARGIN_PX);
        context.fillText(label, x + LABEL_MARGIN_PX, FLAME_ROW_PX / 2);
      }
      if (node === cursor && (node.parent || focus.parent)) outlineBox(context, x, width, colors.text);
    }
  };
}

// Returns the labels to try, longest first: "Shop::Cart#total", "Cart#total", "total".
function labelsFor(node) {
  const title = nodeTitle(node);
  if (!node.method || node.method.origin === "native") return [title];
  const withoutModules = title.replace(/\b\w+::/g, "");
  return [title, withoutModules, withoutModules.replace(/^[A-Z]\w*[#.](?=.)/, "")];
}

function fillByOrigin(context, { method }, colors, opacity) {
  context.globalAlpha = opacity * shadeOf(method?.name ?? "");
  context.fillStyle = colors[method?.origin ?? "unchanged"];
  context.fill();
}

function fillAsMatch(context, _node, colors) {
  context.globalAlpha = 1;
  context.fillStyle = colors.match;
  context.fill();
}

function fillByChange(context, { before, after }, colors, opacity) {
  context.globalAlpha = opacity;
  context.fillStyle = colors.unchanged;
  context.fill();
  context.globalAlpha = opacity * Math.min(1, Math.abs(after - before) / Math.max(after, before));
  context.fillStyle = after > before ? colors.grew : colors.shrank;
  context.fill();
}

// Shades tell neighbours of one origin apart. A hash of the name makes a method's shade the same everywhere.
function shadeOf(name) {
  let hash = 0;
  for (let index = 0; index < name.length; index++) hash = (hash * 31 + name.charCodeAt(index)) % 101;
  return 0.72 + 0.28 * (hash / 100);
}

function outlineBox(context, x, width, color) {
  context.globalAlpha = 1;
  context.strokeStyle = color;
  context.lineWidth = 1.5;
  context.strokeRect(x + 0.75, 0.75, Math.max(width - 2.5, 1), FLAME_ROW_PX - 2.5);
}
