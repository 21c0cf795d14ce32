// Draws the tree of apps. Text from the plan only ever becomes text nodes, and a diff is drawn when it is opened.
"use strict";
const OPEN_APPS = 8;
const OPEN_LINES = 400;
const MOST_WORDS = 300;
const byId = (id) => document.getElementById(id);
const plan = JSON.parse(byId("plan").textContent);
const hunkTexts = plan.hunks.map((hunk) => hunk.toLowerCase());

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) element.append(child);
  return element;
}

function disclosure(className, title, open, content) {
  const details = make("details", className, make("summary", "", ...title));
  const fill = () => {
    if (details.open && details.children.length === 1) for (const part of content()) details.append(part);
  };
  details.open = open;
  details.addEventListener("toggle", fill);
  fill();
  return details;
}

// Both lines, with the words that are not in their longest common subsequence marked.
function marked(oldLine, newLine) {
  const [left, right] = [oldLine, newLine].map((line) => line.match(/[\p{L}\p{N}]+|\s+|[^]/gu) ?? []);
  const result = [[], []];
  while (left.length && left[0] === right[0]) [left, right].forEach((side, at) => result[at].push(side.shift()));
  if (left.length > MOST_WORDS || right.length > MOST_WORDS) {
    return [left, right].map((side, at) => [result[at].join(""), make("mark", "", side.join(""))]);
  }
  const common = Array.from({ length: left.length + 1 }, () => new Uint16Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      common[i][j] = left[i] === right[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < left.length || j < right.length; ) {
    if (left[i] === right[j]) {
      result[0].push(left[i++]);
      result[1].push(right[j++]);
    } else if (j === right.length || (i < left.length && common[i + 1][j] >= common[i][j + 1])) {
      result[0].push(make("mark", "", left[i++]));
    } else {
      result[1].push(make("mark", "", right[j++]));
    }
  }
  return result;
}

function hunkRows(lines, split) {
  const rows = [];
  for (let at = 0; at < lines.length; ) {
    const run = (sign) => {
      const taken = [];
      while (lines[at]?.[0] === sign) taken.push([lines[at++].slice(1)]);
      return taken;
    };
    const [gone, come] = [run("-"), run("+")];
    if (!gone.length && !come.length) {
      const text = lines[at++].slice(1);
      rows.push((split ? [text, text] : [text]).map((side) => make("td", "same", side)));
    }
    for (let i = 0; i < Math.min(gone.length, come.length); i++) [gone[i], come[i]] = marked(gone[i][0], come[i][0]);
    const cell = (className, words) => make("td", words ? className : "", ...(words ?? []));
    if (split) {
      for (let i = 0; i < Math.max(gone.length, come.length); i++) rows.push([cell("old", gone[i]), cell("new", come[i])]);
    } else {
      for (const words of gone) rows.push([cell("old", words)]);
      for (const words of come) rows.push([cell("new", words)]);
    }
  }
  return rows.map((cells) => make("tr", "", ...cells));
}

function diffTable(hunks) {
  const split = byId("split").checked && hunks.some(([index]) => !plan.hunks[index].startsWith("\n"));
  const table = make("table", "diff");
  for (const [index, noise] of hunks) {
    const [path, ...lines] = plan.hunks[index].split("\n");
    const heading = make("th", "", noise ? `${path}  (${noise})` : path);
    heading.colSpan = split ? 2 : 1;
    if (path) table.append(make("tr", "", heading));
    for (const row of hunkRows(lines, split)) table.append(row);
  }
  return table;
}

function resourceView(resource, query) {
  const wanted = ([index, noise]) => !noise || byId("noise").checked || (query && hunkTexts[index].includes(query));
  const shown = resource.hunks.filter(wanted);
  const folded = resource.hunks.filter((hunk) => !wanted(hunk));
  const lines = shown.reduce((sum, [index]) => sum + plan.hunks[index].split("\n").length, 0);
  const title = [make("b", resource.action, resource.kind), make("code", "", resource.name), make("span", "small", resource.note)];
  return disclosure("resource", title, lines <= OPEN_LINES && resource.action !== "removed", () => [
    ...(shown.length ? [diffTable(shown)] : []),
    ...(folded.length ? [disclosure("small", [`${folded.length} folded`], false, () => [diffTable(folded)])] : []),
  ]);
}

function appView(app, resources, open, query) {
  const kinds = [...new Set(resources.map((resource) => resource.kind))].slice(0, 6).join(", ");
  const about = [app.cluster, kinds].filter(Boolean).join(" · ");
  const title = [make("b", "", app.name), make("span", app.action, app.action), make("span", "small", about)];
  return disclosure("app", title, open, () => {
    const facts = make("p", "small", app.facts.join(" · "));
    if (app.url) facts.append(" · ", Object.assign(make("a", "", "Argo CD"), { href: app.url, rel: "noreferrer" }));
    return [facts, ...resources.map((resource) => resourceView(resource, query))];
  });
}

function matching(query) {
  const [action, cluster, kind] = ["action", "cluster", "kind"].map((id) => byId(id).value);
  const inHunk = hunkTexts.map((text) => text.includes(query));
  const has = (...texts) => texts.join(" ").toLowerCase().includes(query);
  return plan.apps.flatMap((app) => {
    if ((action && app.action !== action) || (cluster && app.cluster !== cluster)) return [];
    const whole = has(app.name, ...app.trail, ...app.facts);
    const resources = app.resources.filter(
      (item) => (!kind || item.kind === kind) && (whole || has(item.kind, item.name) || item.hunks.some(([at]) => inHunk[at])),
    );
    return resources.length || (whole && !kind) ? [[app, resources]] : [];
  });
}

function draw() {
  const query = byId("search").value.trim().toLowerCase();
  const found = matching(query);
  const top = { element: document.createDocumentFragment(), below: new Map() };
  found.forEach(([app, resources], index) => {
    let branch = top;
    for (const step of app.trail) {
      if (!branch.below.has(step)) {
        const element = disclosure("branch", [step], true, () => []);
        branch.element.append(element);
        branch.below.set(step, { element, below: new Map() });
      }
      branch = branch.below.get(step);
    }
    branch.element.append(appView(app, resources, found.length <= OPEN_APPS || index === 0, query));
  });
  byId("tree").replaceChildren(top.element);
  byId("count").textContent = `${found.length} of ${plan.apps.length}`;
}

const choices = {
  action: plan.apps.map((app) => app.action),
  cluster: plan.apps.map((app) => app.cluster),
  kind: plan.apps.flatMap((app) => app.resources.map((resource) => resource.kind)),
};
for (const [id, values] of Object.entries(choices)) {
  for (const value of [...new Set(values)].filter(Boolean).sort()) byId(id).append(new Option(value, value));
}
byId("tools").addEventListener("input", draw);
byId("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
draw();
