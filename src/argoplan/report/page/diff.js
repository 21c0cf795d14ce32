// Draws text and diffs. Text from the plan only ever becomes text nodes.
"use strict";
const MOST_CELLS = 250_000; // Of the table that aligns two lists. Past it, nothing is aligned.
const LEAST_LIKENESS = 0.4;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

// The text as nodes, with the hits of `pattern` marked, and the characters that `edited` flags.
function marked(text, pattern, edited = []) {
  const hits = pattern ? [...text.matchAll(pattern)] : [];
  if (!hits.length && !edited.length) return [text];
  const isHit = new Uint8Array(text.length);
  for (const hit of hits) isHit.fill(1, hit.index, hit.index + hit[0].length);
  const nodes = new DocumentFragment();
  for (let start = 0, end = 1; start < text.length; end++) {
    if (end < text.length && isHit[end] === isHit[start] && edited[end] === edited[start]) continue;
    const piece = isHit[start] ? make("mark", "", text.slice(start, end)) : text.slice(start, end);
    nodes.append(edited[start] ? make("span", "edit", piece) : piece);
    start = end;
  }
  return [nodes];
}

// The pairs of indexes, in order, whose likeness has the greatest sum. A likeness of 0 never pairs.
function aligned(left, right, likeness) {
  if (left.length * right.length > MOST_CELLS) return [];
  const best = Array.from({ length: left.length + 1 }, () => new Float64Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      best[i][j] = Math.max(best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + likeness(left[i], right[j]));
    }
  }
  const pairs = [];
  for (let i = 0, j = 0; i < left.length && j < right.length; ) {
    const gain = likeness(left[i], right[j]);
    if (gain && best[i][j] === best[i + 1][j + 1] + gain) pairs.push([i++, j++]);
    else if (best[i][j] === best[i + 1][j]) i++;
    else j++;
  }
  return pairs;
}

// For each of two lines, a flag for every character that is in a word which the other line lacks.
function edits(oldLine, newLine) {
  const sides = [oldLine, newLine].map((line) => line.match(/[\p{L}\p{N}]+|\s+|[^]/gu) ?? []);
  const [left, right] = sides;
  const shorter = Math.min(left.length, right.length);
  let [head, tail] = [0, 0];
  while (head < shorter && left[head] === right[head]) head++;
  while (head + tail < shorter && left.at(-1 - tail) === right.at(-1 - tail)) tail++;
  const pairs = aligned(...sides.map((words) => words.slice(head, words.length - tail)), (a, b) => +(a === b));
  return sides.map((words, side) => {
    const common = new Set(pairs.map((pair) => head + pair[side]));
    const isEdited = (at) => at >= head && at < words.length - tail && !common.has(at);
    return words.flatMap((word, at) => Array(word.length).fill(isEdited(at)));
  });
}

// Which removed line became which added one: by the words that they share, and more so with the same key.
function counterparts(gone, come) {
  if (gone.length === 1 && come.length === 1) return [[0, 0]];
  if (!gone.length || !come.length) return [];
  const features = (line) => ({ key: line.match(/^[^:=]+[:=]/)?.[0], words: new Set(line.match(/[\p{L}\p{N}]+/gu)) });
  return aligned(gone.map(features), come.map(features), (a, b) => {
    let shared = 0;
    for (const word of a.words) shared += b.words.has(word);
    const likeness = (2 * shared) / (a.words.size + b.words.size || 1) + (a.key && a.key === b.key ? 0.5 : 0);
    return likeness < LEAST_LIKENESS ? 0 : likeness;
  });
}

// The cells of each row for a run of removed lines and the added ones after it.
function replacementRows(gone, come, split, pattern) {
  const pairs = counterparts(gone, come);
  const flags = [[], []];
  for (const [i, j] of pairs) [flags[0][i], flags[1][j]] = edits(gone[i], come[j]);
  const left = gone.map((line, i) => make("td", "old", ...marked(line, pattern, flags[0][i])));
  const right = come.map((line, j) => make("td", "new", ...marked(line, pattern, flags[1][j])));
  if (!split) return [...left, ...right].map((cell) => [cell]);
  const rows = [];
  let [i, j] = [0, 0];
  for (const [nextLeft, nextRight] of [...pairs, [left.length, right.length]]) {
    while (i < nextLeft || j < nextRight) {
      rows.push([i < nextLeft ? left[i++] : make("td"), j < nextRight ? right[j++] : make("td")]);
    }
    if (i < left.length) rows.push([left[i++], right[j++]]);
  }
  return rows;
}

function* hunkRows(lines, split, pattern) {
  let at = 0;
  const run = (sign) => {
    const taken = [];
    while (lines[at]?.[0] === sign) taken.push(lines[at++].slice(1));
    return taken;
  };
  while (at < lines.length) {
    const [gone, come] = [run("-"), run("+")];
    if (gone.length || come.length) {
      yield* replacementRows(gone, come, split, pattern);
    } else {
      const text = lines[at++].slice(1);
      yield Array.from({ length: split ? 2 : 1 }, () => make("td", "same", ...marked(text, pattern)));
    }
  }
}

// Each hunk is its text, whose first line is its field's path, and why it is folded, if it is.
function diffTable(hunks, sideBySide, pattern) {
  const split = sideBySide && hunks.some(([text]) => !text.startsWith("\n")); // A whole resource has one side.
  const table = make("table", "diff");
  for (const [text, noise] of hunks) {
    const [path, ...lines] = text.split("\n");
    const heading = make("th", "", ...marked(path, pattern), noise ? `  (${noise})` : "");
    heading.colSpan = split ? 2 : 1;
    if (path) table.append(make("tr", "", heading));
    for (const cells of hunkRows(lines, split, pattern)) table.append(make("tr", "", ...cells));
  }
  return table;
}

