const NARROWEST_BOX_PX = 0.5;

// Rows of boxes ({ node, x, width }, in pixels), with `focus` and its callers at full width.
export function layOutFlame(focus, width, rowLimit) {
  const rows = focus.lineage.map((node) => [{ node, x: 0, width }]);
  while (rows.length < rowLimit) {
    const row = rows.at(-1).flatMap(boxesBelow);
    if (row.length === 0) break;
    rows.push(row);
  }
  return rows;
}

function boxesBelow(box) {
  const { children } = box.node;
  // Negative values, which pprof allows, can make children outweigh their parent.
  const childrenWidth = children.reduce((sum, child) => sum + child.width, 0);
  const scale = box.width / Math.max(box.node.width, childrenWidth);
  const boxes = [];
  let { x } = box;
  for (const node of children) {
    const width = node.width * scale;
    if (width < NARROWEST_BOX_PX) break;
    boxes.push({ node, x, width });
    x += width;
  }
  return boxes;
}
