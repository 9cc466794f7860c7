// The grid: filters, the cursor, and what each key and button does.

const CARDS_AT_A_TIME = 60;
const byId = (id) => document.getElementById(id);
const grid = byId("grid");
const detail = byId("detail");

// For each filter, the values under which a suspect is listed.
const FILTERS = {
  given: (suspect) => [suspect.given],
  suggested: (suspect) => [suspect.suggested],
  verdict: (suspect) => [suspect.verdict],
  flag: (suspect) => suspect.flags,
  state: (suspect) => [outcome(suspect) ? "done" : "open"],
};

// A card stays in place once decided, so that nothing moves under the pointer.
let shown = [];
let cursor = 0;

function fillFilters() {
  for (const name of ["given", "suggested", "verdict", "flag"]) {
    const counts = new Map();
    for (const value of content.suspects.flatMap(FILTERS[name])) {
      if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
    }
    const values = [...counts.keys()].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    byId(name).append(...values.map((value) => new Option(`${value} (${counts.get(value)})`, value)));
  }
}

function setFilters(values) {
  for (const name in FILTERS) {
    const select = byId(name);
    const value = values[name] ?? "";
    if (![...select.options].some((option) => option.value === value)) {
      select.append(new Option(`${value} (0)`, value));
    }
    select.value = value;
  }
  applyFilters();
}

function isChosen(button) {
  return Object.keys(FILTERS).every((name) => byId(name).value === (button.dataset[name] ?? ""));
}

function applyFilters() {
  const active = Object.keys(FILTERS).filter((name) => byId(name).value);
  shown = content.suspects.filter((s) => active.every((name) => FILTERS[name](s).includes(byId(name).value)));
  for (const name in FILTERS) byId(name).classList.toggle("active", active.includes(name));
  for (const button of shortcuts) button.setAttribute("aria-pressed", isChosen(button));
  byId("reset").hidden = !active.length;
  byId("empty").hidden = shown.length > 0;
  grid.replaceChildren();
  scrollTo(0, Math.min(scrollY, grid.parentElement.offsetTop));
  drawUpTo(CARDS_AT_A_TIME);
  moveTo(Math.max(0, shown.findIndex((suspect) => !outcome(suspect))), false);
  refresh();
}

function drawUpTo(count) {
  grid.append(...shown.slice(grid.children.length, count).map(makeCard));
}

// Only likely changes of label: a decision on a row that is merely flagged would waive its leak unseen.
function acceptable() {
  return shown.filter((s) => s.likeliest && s.suggested && s.suggested !== s.given && !outcome(s));
}

function refresh(rows = []) {
  const changed = new Set(rows);
  [...grid.children].forEach((card, index) => changed.has(shown[index].row) && paint(card, shown[index]));
  if (detail.open) paint(detail, shown[cursor]);
  const count = (number) => number.toLocaleString("en");
  const total = content.suspects.length;
  const earlier = content.earlier.length ? `, ${count(content.earlier.length)} earlier` : "";
  byId("tally").textContent = `${count(content.suspects.filter(outcome).length)} of ${count(total)} decided${earlier}`;
  byId("showing").textContent = `Showing ${count(shown.length)} of ${count(total)} on this page, worst first`;
  byId("accept-all").textContent = `Accept all ${count(acceptable().length)}`;
  byId("accept-all").disabled = !acceptable().length;
  byId("export").disabled = !allDecisions().length;
  byId("unsaved").hidden = !atRisk;
}

function moveTo(index, reveal = true) {
  if (!shown.length) return;
  cursor = Math.max(0, Math.min(index, shown.length - 1));
  drawUpTo(cursor + 1);
  grid.querySelector(".current")?.classList.remove("current");
  const card = grid.children[cursor];
  card.classList.add("current");
  if (detail.open) fillDetail(detail, shown[cursor], `${cursor + 1} of ${shown.length}`);
  if (!reveal) return;
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

function settle(label) {
  if (label === "") return; // nothing to accept, or nothing to keep
  decide([shown[cursor]], () => label);
  refresh([shown[cursor].row]);
  if (label !== undefined) moveTo(cursor + 1);
}

const columns = () => (detail.open ? 1 : getComputedStyle(grid).gridTemplateColumns.split(" ").length);

const ACTIONS = {
  accept: () => settle(shown[cursor].suggested),
  keep: () => settle(shown[cursor].given),
  choose: () => pickClass(settle),
  drop: () => settle(null),
  clear: () => settle(undefined),
  previous: () => moveTo(cursor - 1),
  next: () => moveTo(cursor + 1),
  up: () => moveTo(cursor - columns()),
  down: () => moveTo(cursor + columns()),
  close: () => detail.close(),
  open() {
    if (detail.open) return detail.close();
    detail.showModal();
    detail.focus();
    moveTo(cursor);
  },
  undo() {
    const rows = undo();
    refresh(rows);
    const first = shown.findIndex((suspect) => rows.includes(suspect.row));
    if (first >= 0) moveTo(first);
  },
};

const KEYS = {
  a: "accept", k: "keep", c: "choose", d: "drop", u: "clear", z: "undo", enter: "open", " ": "open",
  arrowleft: "previous", arrowright: "next", arrowup: "up", arrowdown: "down",
};

addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const chord = event.altKey || ((event.ctrlKey || event.metaKey) && action !== "undo");
  const theirs = event.target.matches(action === "open" ? "select, button, a" : "select");
  if (!action || chord || theirs || picker.open || (!shown.length && action !== "undo")) return;
  event.preventDefault();
  ACTIONS[action]();
});

addEventListener("click", (event) => {
  if (event.target instanceof HTMLDialogElement) {
    const box = event.target.getBoundingClientRect();
    const { clientX: x, clientY: y } = event;
    if (x < box.left || x > box.right || y < box.top || y > box.bottom) event.target.close();
  }
  const card = event.target.closest(".card");
  if (card) moveTo([...grid.children].indexOf(card), false);
  const control = event.target.closest("[data-do]");
  if (control) ACTIONS[control.ariaPressed === "true" ? "clear" : control.dataset.do]();
});

const shortcuts = document.querySelectorAll("[data-given], [data-suggested], [data-flag]");
for (const button of shortcuts) button.onclick = () => setFilters(isChosen(button) ? {} : button.dataset);
for (const name in FILTERS) {
  byId(name).onchange = () => {
    applyFilters();
    byId(name).blur(); // or the next A would pick an option, not accept
  };
}
byId("reset").onclick = () => setFilters({});
byId("export").onclick = exportDecisions;
byId("accept-all").onclick = () => {
  const suspects = acceptable();
  decide(suspects, (suspect) => suspect.suggested);
  refresh(suspects.map((suspect) => suspect.row));
};
grid.addEventListener("focusin", (event) => moveTo([...grid.children].indexOf(event.target.closest(".card")), false));
detail.addEventListener("close", () => moveTo(cursor));
addEventListener("storage", () => {
  if (!atRisk) decisions = stored() ?? decisions;
  refresh(shown.map((suspect) => suspect.row));
});
addEventListener("beforeunload", (event) => atRisk && event.preventDefault());

// Observing afresh reports again, which fills a screen that one batch does not.
const nearEnd = new IntersectionObserver(([end]) => {
  if (!end.isIntersecting || grid.children.length === shown.length) return;
  drawUpTo(grid.children.length + CARDS_AT_A_TIME);
  nearEnd.unobserve(end.target);
  nearEnd.observe(end.target);
}, { rootMargin: "1200px" });

// A dataset's pictures mostly share one shape, so the frames take that of the first.
grid.addEventListener("load", ({ target }) => {
  const shape = Math.min(Math.max(target.naturalWidth / target.naturalHeight, 1), 1.5);
  document.body.style.setProperty("--shape", shape);
}, { capture: true, once: true });

fillFilters();
setFilters({});
nearEnd.observe(byId("end"));
