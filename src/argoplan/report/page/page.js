// Draws the tree of apps. All that the reader has chosen is in `view`, which is the part of the address after "#".
const OPEN_APPS = 8;
const OPEN_LINES = 400;
const MANY_APPS = 500;
const TYPING_MILLISECONDS = 200;
const FILTERS = ["search", "action", "cluster", "kind"];
const PREFERENCES = ["split", "noise", "theme"];
const byId = (id) => document.getElementById(id);
const { nodes, texts } = JSON.parse(byId("plan").textContent);
const isNarrow = matchMedia("(max-width: 700px)").matches;
let view;

// The view

function choose(name, value) {
  if (value) view.set(name, value);
  else view.delete(name);
}

const save = () => history.replaceState(null, "", `#${view}`);
const forgetRows = () => ["open", "closed", "all", "at"].forEach((name) => view.delete(name));
const isSplit = () => (view.has("split") ? view.get("split") === "yes" : !isNarrow);

function isOpen(key, byDefault) {
  return view.getAll("open").includes(key) || (byDefault && !view.getAll("closed").includes(key));
}

function remember(key, open, byDefault) {
  for (const name of ["open", "closed"]) {
    const others = view.getAll(name).filter((other) => other !== key);
    view.delete(name);
    for (const other of others) view.append(name, other);
  }
  if (open !== byDefault) view.append(open ? "open" : "closed", key);
}

// Searching

function patternOf(query, wholeWords) {
  if (!query) return null;
  const edge = (character, guard) => (wholeWords && /[\p{L}\p{N}]/u.test(character) ? guard : "");
  const literal = query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(edge(query[0], "(?<![\\p{L}\\p{N}])") + literal + edge(query.at(-1), "(?![\\p{L}\\p{N}])"), "giu");
}

// The nodes that pass the filters, each with the resources that do. Hits in a name come before those in a diff.
function matching(query, pattern) {
  const [action, cluster, kind] = ["action", "cluster", "kind"].map((id) => byId(id).value);
  const has = (text) => !pattern || text.search(pattern) >= 0;
  const inText = texts.map(has);
  const says = (row) => row.remarks.some(has) || row.badges.some(([words]) => has(words));
  const isNamed = (row) => has(`${row.kind} ${row.name}`);
  const holds = (row) => isNamed(row) || has(row.note) || says(row) || row.hunks.some(([at]) => inText[at]);
  const found = nodes.flatMap((node) => {
    if (cluster && node.cluster !== cluster) return [];
    const own = [node.name, node.facts, ...node.trail].some(has) || says(node) || node.messages.some((at) => inText[at]);
    const passes = (row) => (!kind || row.kind === kind) && (!action || row.tags.includes(action));
    const resources = node.resources.filter((row) => passes(row) && (own || holds(row)));
    if (!resources.length && !(own && !kind && (!action || node.tags.includes(action)))) return [];
    const ranks = [node.plain_name.toLowerCase() === query.toLowerCase(), has(node.name), resources.some(isNamed), true];
    return [{ node, resources, rank: ranks.indexOf(true) }];
  });
  return found.sort((a, b) => a.rank - b.rank);
}

// Whole words, so that "api" is not every apiVersion. Parts of words count on request, or if nothing else matches.
function search() {
  const query = byId("search").value.trim();
  const [loose, whole] = [patternOf(query, false), patternOf(query, true)];
  const all = matching(query, loose);
  const exact = query && !view.has("partial") ? matching(query, whole) : [];
  if (!exact.length) return { found: all, pattern: loose, hidden: [] };
  const shown = new Set(exact.map(({ node }) => node));
  return { found: exact, pattern: whole, hidden: all.filter(({ node }) => !shown.has(node)) };
}

// Counting

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function tally(found) {
  const numbers = { app: 0, set: 0, root: 0, resource: 0 };
  for (const { node, resources } of found) {
    numbers[node.noun]++;
    numbers.resource += resources.filter((row) => !row.is_spec).length;
  }
  return Object.entries(numbers);
}

const everything = tally(nodes.map((node) => ({ node, resources: node.resources })));

function counts(found, { ofAll = false } = {}) {
  const phrases = tally(found).map(([noun, number], at) => {
    const total = ofAll ? everything[at][1] : number;
    return total ? (ofAll ? `${number.toLocaleString("en")} of ` : "") + counted(total, noun) : "";
  });
  return phrases.filter(Boolean).join(", ");
}

// Drawing

// Thousands of rows can be open, so one that is far from the screen is filled when it comes near.
const fillers = new WeakMap();
const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && fillers.get(entry.target)()),
  { rootMargin: "100%" },
);

function follow(details, key, byDefault, onToggle = () => {}) {
  let wasOpen = (details.open = isOpen(key, byDefault));
  details.ontoggle = () => {
    if (details.open === wasOpen) return; // The event comes for our own opening too.
    remember(key, (wasOpen = details.open), byDefault);
    onToggle();
    save();
  };
}

function disclosure(className, key, title, byDefault, content, { lazy = false, onToggle = () => {} } = {}) {
  const details = make("details", className, make("summary", "", ...title.flatMap((part) => [part, " "])));
  const fill = () => {
    if (details.open && details.children.length === 1) for (const part of content()) details.append(part);
  };
  follow(details, key, byDefault, () => {
    fill();
    onToggle(details.open);
  });
  if (lazy && details.open) {
    fillers.set(details, fill);
    nearScreen.observe(details);
  } else {
    fill();
  }
  return details;
}

function labels(row, pattern) {
  const badges = row.badges.map(([words, tone]) => make("span", `badge ${tone}`, ...marked(words, pattern)));
  return row.action ? [make("span", row.action, row.action), ...badges] : badges;
}

const remarks = (row, pattern) => row.remarks.map((text) => make("p", "", ...marked(text, pattern)));

function resourceView(node, row, pattern) {
  const key = `${node.id} ${row.kind} ${row.name}`;
  const hunks = row.hunks.map(([at, noise]) => [texts[at], noise]);
  const isHit = ([text]) => Boolean(pattern) && text.search(pattern) >= 0;
  const isShown = (hunk) => !hunk[1] || view.has("noise") || isHit(hunk);
  const [shown, folded] = [hunks.filter(isShown), hunks.filter((hunk) => !isShown(hunk))];
  const lines = shown.reduce((sum, [text]) => sum + text.split("\n").length, 0);
  const isLong = lines > OPEN_LINES;
  const title = [
    make("b", "", ...marked(row.kind, pattern)),
    make("code", "", ...marked(row.name, pattern)),
    ...labels(row, pattern),
    make("span", "small", ...marked([row.note, isLong ? counted(lines, "line") : ""].filter(Boolean).join(" · "), pattern)),
  ];
  if (isLong && hunks.some(isHit)) title.push(make("mark", "small", "found inside"));
  const isWanted = row.action !== "removed" || hunks.some(isHit);
  const table = (some) => diffTable(some, isSplit(), pattern);
  return disclosure("resource", key, title, view.get("all") === "open" || (isWanted && !isLong), () => [
    ...remarks(row, pattern),
    ...(hunks.length || row.remarks.length ? [] : [make("p", "small", "No difference to show.")]),
    ...(shown.length ? [table(shown)] : []),
    ...(folded.length ? [disclosure("small", `${key} folded`, [counted(folded.length, "folded field")], false, () => [table(folded)])] : []),
  ]);
}

function nodeView({ node, resources }, byDefault, lazy, pattern) {
  const [own, all] = [resources, node.resources].map((rows) => rows.filter((row) => !row.is_spec).length);
  const size = all ? (own < all ? `${own} of ` : "") + counted(all, "resource") : "";
  const about = [node.noun === "app" ? node.cluster : node.noun, size].filter(Boolean).join(" · ");
  const title = [make("b", "", ...marked(node.name, pattern)), ...labels(node, pattern), make("span", "small", about)];
  const content = () => {
    const facts = make("p", "small", ...marked(node.facts, pattern));
    if (node.url) facts.append(" · ", Object.assign(make("a", "", "Argo CD"), { href: node.url, rel: "noreferrer" }));
    return [
      facts,
      ...remarks(node, pattern),
      ...node.messages.map((at) => make("pre", "", ...marked(texts[at], pattern))),
      ...resources.map((row) => resourceView(node, row, pattern)),
    ];
  };
  const onToggle = (open) => choose("at", open ? node.id : "");
  const details = disclosure("app", node.id, title, byDefault, content, { lazy, onToggle });
  details.dataset.id = node.id;
  return details;
}

// A branch stands where its first node would, so the best hit and the gravest change stay on top.
function treeView(found, pattern) {
  const top = { element: new DocumentFragment(), below: new Map() };
  const branches = [];
  found.forEach((item, index) => {
    let branch = top;
    item.node.trail.forEach((step, depth) => {
      if (!branch.below.has(step)) {
        const size = make("span", "small");
        const key = item.node.trail.slice(0, depth + 1).join(" > ") + " >";
        const element = disclosure("branch", key, [make("span", "", ...marked(step, pattern)), size], true, () => []);
        branch.element.append(element);
        branch.below.set(step, { element, size, items: [], below: new Map() });
        branches.push(branch.below.get(step));
      }
      branch = branch.below.get(step);
      branch.items.push(item);
    });
    const byDefault = view.has("all") ? view.get("all") === "open" : found.length <= OPEN_APPS || index === 0;
    branch.element.append(nodeView(item, byDefault, index >= OPEN_APPS && item.node.id !== view.get("at"), pattern));
  });
  for (const { size, items } of branches) size.textContent = counts(items);
  return top.element;
}

function draw() {
  const { found, pattern, hidden } = search();
  const isFiltered = FILTERS.some((id) => byId(id).value);
  nearScreen.disconnect();
  byId("tree").replaceChildren(treeView(found, pattern));
  if (!found.length) byId("tree").append(make("p", "", "Nothing matches this search and these filters."));
  if (hidden.length) {
    const button = make("button", "", "Show them");
    button.onclick = () => change(() => choose("partial", "yes"));
    const others = counts(hidden.map(({ node }) => ({ node, resources: [] })));
    byId("tree").append(make("p", "", `Found only inside a longer word: ${others}. `, button));
  }
  byId("count").textContent = counts(found, { ofAll: isFiltered });
  byId("clear").disabled = !isFiltered;
  byId("all").textContent = view.get("all") === "open" ? "Close all" : "Open all";
}

// The controls

function change(edit) {
  edit();
  save();
  draw();
}

// On the first load, and whenever the address changes: the controls and the rows follow from it alone.
function restore() {
  view = new URLSearchParams(location.hash.slice(1));
  for (const id of FILTERS) {
    byId(id).value = view.get(id) ?? "";
    if (byId(id).selectedIndex < 0) byId(id).value = ""; // From another plan's address.
  }
  byId("split").checked = isSplit();
  byId("noise").checked = view.has("noise");
  document.documentElement.style.colorScheme = view.get("theme") ?? "";
  byId("summary").querySelectorAll("details").forEach((details, at) => follow(details, `summary ${at}`, false));
  draw();
}

async function scrollToView() {
  const row = [...document.querySelectorAll(".app")].find((element) => element.dataset.id === view.get("at"));
  if (!row) return FILTERS.some((id) => view.has(id)) && byId("browser").scrollIntoView();
  row.firstChild.focus({ preventScroll: true });
  // The rows above it get their true height only in the frames after they come near the screen.
  for (let frame = 0; frame < 4; frame++) {
    row.scrollIntoView();
    await new Promise(requestAnimationFrame);
  }
}

function filter() {
  change(() => {
    for (const id of FILTERS) choose(id, byId(id).value);
    view.delete("partial");
    forgetRows();
  });
  if (byId("browser").getBoundingClientRect().top < 0) byId("browser").scrollIntoView();
}

function start() {
  const rows = nodes.flatMap((node) => node.resources);
  const choices = {
    action: [...nodes, ...rows].flatMap((row) => row.tags),
    cluster: nodes.map((node) => node.cluster),
    kind: rows.map((row) => row.kind),
  };
  for (const [id, values] of Object.entries(choices)) {
    for (const value of [...new Set(values)].filter(Boolean).sort()) byId(id).append(new Option(value, value));
  }
  for (const id of FILTERS) byId(id).oninput = filter;
  if (nodes.length > MANY_APPS) {
    // Drawing them all again takes longer than a keystroke, so the search waits for a pause.
    let timer;
    byId("search").oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(filter, TYPING_MILLISECONDS);
    };
  }
  byId("tools").onsubmit = (event) => event.preventDefault();
  byId("split").oninput = ({ target }) => change(() => choose("split", target.checked ? "yes" : "no"));
  byId("noise").oninput = ({ target }) => change(() => choose("noise", target.checked ? "yes" : ""));
  byId("clear").onclick = () => {
    for (const id of FILTERS) byId(id).value = "";
    filter();
    byId("search").focus();
  };
  byId("all").onclick = () => {
    const all = view.get("all") === "open" ? "closed" : "open";
    forgetRows();
    change(() => choose("all", all));
  };
  byId("theme").onclick = () => {
    const isDark = view.has("theme") ? view.get("theme") === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    choose("theme", (document.documentElement.style.colorScheme = isDark ? "light" : "dark"));
    save();
  };
  byId("summary").onclick = (event) => {
    const link = event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const next = new URLSearchParams(link.hash.slice(1));
    for (const name of PREFERENCES.filter((name) => view.has(name))) next.set(name, view.get(name));
    history.pushState(null, "", `#${next}`);
    restore();
    scrollToView();
  };
  // The toolbar floats over the rows, so whatever is scrolled to must stop below it.
  const reserve = () => document.body.style.setProperty("--toolbar", `${byId("tools").offsetHeight + 8}px`);
  new ResizeObserver(reserve).observe(byId("tools"));
  addEventListener("popstate", restore);
  byId("browser").hidden = !nodes.length;
  restore();
  reserve();
  // After Back or a reload, the browser puts the page where it was.
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate") scrollToView();
}

start();
