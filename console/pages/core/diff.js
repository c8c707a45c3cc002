// The lines that differ between two texts.

/** Beyond this many pairs of lines, the differing middle is shown as wholly replaced. */
const MOST_PAIRS = 4_000_000;

/** Pairs of a change (same, removed or added) and a line. */
export function diffLines(before, after) {
  const [old, fresh] = [before.split("\n"), after.split("\n")];
  const shorter = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === fresh[head]) head += 1;
  while (head + tail < shorter && old.at(-1 - tail) === fresh.at(-1 - tail)) tail += 1;
  const middle = (lines) => lines.slice(head, lines.length - tail);
  return [
    ...marked("same", old.slice(0, head)),
    ...align(middle(old), middle(fresh)),
    ...marked("same", old.slice(old.length - tail)),
  ];
}

const marked = (change, lines) => lines.map((line) => [change, line]);

function align(old, fresh) {
  const lines = [];
  let [i, j] = [0, 0];
  if (old.length * fresh.length <= MOST_PAIRS) {
    const shared = sharedLengths(old, fresh);
    while (i < old.length && j < fresh.length) {
      if (old[i] === fresh[j]) {
        lines.push(["same", old[i++]]);
        j += 1;
      } else if (shared[i + 1][j] >= shared[i][j + 1]) lines.push(["removed", old[i++]]);
      else lines.push(["added", fresh[j++]]);
    }
  }
  return [...lines, ...marked("removed", old.slice(i)), ...marked("added", fresh.slice(j))];
}

/** `[i][j]` is the length of the longest common subsequence of the lines from `i` and from `j` on. */
function sharedLengths(old, fresh) {
  const table = Array.from({ length: old.length + 1 }, () => new Uint16Array(fresh.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      table[i][j] =
        old[i] === fresh[j] ? table[i + 1][j + 1] + 1 : Math.max(table[i + 1][j], table[i][j + 1]);
    }
  }
  return table;
}
