import { keepSamples } from "./selection.js";

// Returns the selection with only the samples that pass through a stack for which `isMatch` is true, whether its frame
// is shown or hidden. `--method` selects the same samples. `marked` flags the stacks to highlight: the matches, or for
// a hidden match, its nearest shown caller and callees.
export function keepMatches(selection, isMatch) {
  const { owner, dataset } = selection;
  const { parent } = dataset.stacks;
  const [hit, kept, inHiddenMatch, sampled, marked] = Array.from({ length: 5 }, () => new Uint8Array(parent.length));
  for (let stack = 1; stack < parent.length; stack++) {
    hit[stack] = isMatch(stack) ? 1 : 0;
    kept[stack] = hit[stack] | kept[parent[stack]];
    if (owner[stack] !== stack) inHiddenMatch[stack] = hit[stack] | inHiddenMatch[parent[stack]];
  }
  const { after, before } = selection;
  for (let stack = parent.length - 1; stack > 0; stack--) {
    if (!sampled[stack] && !after.ending[stack] && !before?.ending[stack]) continue;
    sampled[parent[stack]] = 1;
    if (hit[stack] || inHiddenMatch[parent[stack]]) marked[owner[stack]] = 1;
  }
  return { ...keepSamples(selection, (stack) => kept[stack]), marked };
}

export function keepFound(selection, search) {
  const { frame } = selection.dataset.stacks;
  return search ? keepMatches(selection, (stack) => search.found[frame[stack]]) : selection;
}

// Returns the rows of the methods that have a marked stack.
export function markedMethods({ marked, dataset }, methodRows) {
  const ids = marked && new Set(dataset.stackMethod.filter((_, stack) => marked[stack]));
  return methodRows.filter(({ method }) => !ids || ids.has(method.id));
}
