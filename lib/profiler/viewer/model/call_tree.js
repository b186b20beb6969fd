// The tree behind the flame graph. A node finds its children on first use, so the parts that are too narrow to
// draw cost nothing.

import { keepStacks } from "./selection.js";

const TRUNK_SHARE = 0.75;

// A zoom survives inverting the graph. The tree holds only the samples of the frame that `otherZoom` leads to in the
// opposite tree, and that frame is the root's `scope`.
export function buildCallTree(selection, inverted, otherZoom) {
  const scope = CallNode.root(selection, !inverted).follow(otherZoom);
  return Object.assign(CallNode.root(scope.selection, inverted), { scope });
}

export class CallNode {
  #children;
  // The stacks merged into this node. In an inverted tree, `leaves` holds the leaf that each one was reached from.
  #stacks = [];
  #leaves = [];
  after = 0;
  before = 0;

  static root(selection, inverted) {
    const root = new CallNode({ selection, inverted }, null, null);
    root.after = selection.after.total[0];
    root.before = selection.before?.total[0] ?? 0;
    root.#stacks.push(0);
    return root;
  }

  constructor(tree, parent, method) {
    this.tree = tree;
    this.parent = parent;
    this.method = method;
    this.depth = parent ? parent.depth + 1 : 0;
  }

  // Both sides of a diff add to the width, so that deleted code still shows.
  get width() {
    return Math.max(this.after, 0) + Math.max(this.before, 0);
  }

  get children() {
    this.#children ??= this.#findChildren();
    return this.#children;
  }

  get stacks() {
    return this.#stacks;
  }

  // The samples that this node stands for.
  get selection() {
    const { selection, inverted } = this.tree;
    return this.parent ? keepStacks(selection, inverted ? this.#leaves : this.#stacks, !inverted) : selection;
  }

  // The nodes from the root to this node.
  get lineage() {
    const nodes = [];
    for (let node = this; node; node = node.parent) nodes.push(node);
    return nodes.reverse();
  }

  get path() {
    return this.lineage.slice(1).map((node) => node.method.key);
  }

  // The deepest descendant that still has most of this node's width. It skips frames such as a server's middleware.
  get fork() {
    let node = this;
    while (node.children[0]?.width >= TRUNK_SHARE * this.width) node = node.children[0];
    return node;
  }

  // Returns the path to this node in a tree that has only the `shown` stacks.
  pathAmong(shown) {
    const { dataset, after } = this.tree.selection;
    if (!this.parent) return [];
    const weightAt = (index) =>
      this.tree.inverted ? after.self[this.#leaves[index]] : after.total[this.#stacks[index]];
    const heaviest = this.#stacks.reduce((best, _, index) => (weightAt(index) > weightAt(best) ? index : best), 0);
    const own = this.#stacks[heaviest];
    if (!this.tree.inverted) return keysUpFrom(dataset, own, 0, shown).reverse();
    return keysUpFrom(dataset, this.#leaves[heaviest], dataset.stacks.parent[own], shown);
  }

  // Returns the node at the end of the path, or else the last node on the path that this tree has.
  follow(path) {
    let node = this;
    for (const key of path) {
      const child = node.children.find(({ method }) => method.key === key);
      if (!child) break;
      node = child;
    }
    return node;
  }

  #findChildren() {
    const { selection, inverted } = this.tree;
    const { methods, stackMethod } = selection.dataset;
    const after = inverted ? selection.after.self : selection.after.total;
    const before = inverted ? selection.before?.self : selection.before?.total;
    const children = new Map();
    this.#eachStep((stack, leaf) => {
      if (!after[leaf] && !before?.[leaf]) return;
      const method = stackMethod[stack];
      if (!children.has(method)) children.set(method, new CallNode(this.tree, this, methods[method]));
      const child = children.get(method);
      child.#stacks.push(stack);
      if (inverted) child.#leaves.push(leaf);
      child.after += after[leaf];
      child.before += before?.[leaf] ?? 0;
    });
    return [...children.values()].filter((child) => child.width > 0).sort((a, b) => b.width - a.width);
  }

  // Calls `visit` with each stack one level deeper in the tree, and the stack that holds its weight.
  #eachStep(visit) {
    const { parent, firstChild, nextSibling } = this.tree.selection;
    if (!this.tree.inverted) {
      for (const stack of this.#stacks) {
        for (let child = firstChild[stack]; child; child = nextSibling[child]) visit(child, child);
      }
    } else if (this.parent) {
      this.#stacks.forEach((stack, index) => {
        if (parent[stack]) visit(parent[stack], this.#leaves[index]);
      });
    } else {
      for (let stack = 1; stack < parent.length; stack++) visit(stack, stack);
    }
  }
}

// Returns the method keys of a stack, leaf first, up to its ancestor `end`.
export function keysUpFrom({ methods, stackMethod, stacks }, leaf, end, shown) {
  const keys = [];
  for (let stack = leaf; stack !== end; stack = stacks.parent[stack]) {
    if (shown[stack]) keys.push(methods[stackMethod[stack]].key);
  }
  return keys;
}
