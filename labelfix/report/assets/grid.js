// The grid of cards, the cursor and the selection.
//
// A card that has been on screen never moves, also once it is decided. Only those below the screen
// give way to a new order.

const CARDS_AT_A_TIME = 36;
const grid = byId("grid");
const detail = byId("detail");

let query = { view: "suspects" };
let shown = []; // each a `card` and its `view`
let fixed = 0; // how many of them have been seen
let cursor = 0; // past the end, no card is current
let total = 0;
let isStale = false;
let isComplete = false;
const selected = new Set();

const current = () => shown[cursor]?.card;
const isOpen = ({ card }) => !decisions.has(card.row) && !saving.has(card.row);
const indexOf = (node) => shown.findIndex(({ view }) => view === node.closest(".card"));
const reorders = () => source.learns && query.view === "suspects";

function markSeen() {
  while (fixed < shown.length && (fixed <= cursor || shown[fixed].view.getBoundingClientRect().top < innerHeight)) fixed += 1;
}

function wantsMore() {
  const last = shown.at(-1)?.view.getBoundingClientRect().top ?? 0;
  return !isComplete && (last < 2 * innerHeight || cursor + CARDS_AT_A_TIME / 2 > shown.length);
}

function append(card) {
  const view = makeCard(card);
  if (query.view === "copies" && shown.at(-1)?.card.group !== card.group) {
    grid.append(element("h2", "group", `${number(card.groupSize)} of a kind`));
  }
  grid.append(view);
  shown.push({ card, view });
}

const fill = coalesced(async () => {
  while (!grid.closest("[hidden]") && (isStale || wantsMore())) {
    const [asked, renew] = [query, isStale];
    isStale = false;
    markSeen();
    const kept = shown.slice(0, renew ? fixed : undefined).map(({ card }) => card.row);
    const found = await source.cards(asked, kept, CARDS_AT_A_TIME);
    if (asked !== query) continue;
    markSeen();
    if (renew) for (const { view } of shown.splice(fixed)) view.remove();
    const [had, present] = [shown.length, new Set(shown.map(({ card }) => card.row))];
    found.cards.filter((card) => !present.has(card.row)).forEach(append);
    [total, isComplete] = [found.total, found.cards.length < CARDS_AT_A_TIME];
    if (cursor >= had) advance(had - 1, had > 0);
    describeGrid();
  }
});

function describeGrid() {
  byId("empty").hidden = shown.length > 0;
  const noun = { copies: "image", decided: "decision", browse: "image" }[query.view];
  byId("showing").textContent = selected.size
    ? `${number(selected.size)} selected: a key or any of their buttons decides them all`
    : noun ? counted(total, noun) : `${counted(total, source.learns ? "undecided row" : "suspect")}, worst first`;
  byId("select-none").hidden = !selected.size;
}

function show(newQuery) {
  [query, shown, fixed, cursor, isComplete] = [newQuery, [], 0, 0, false];
  selected.clear();
  grid.replaceChildren();
  scrollTo(0, Math.min(scrollY, byId("work").offsetTop - 64));
  return fill();
}

function moveTo(index, reveal = true) {
  cursor = Math.max(0, Math.min(index, shown.length));
  grid.querySelector(".current")?.classList.remove("current");
  const view = shown[cursor]?.view;
  view?.classList.add("current");
  if (detail.open && view) fillDetail(detail, current(), `${number(cursor + 1)}`);
  else if (detail.open && isComplete) detail.close();
  if (reveal && view) {
    view.focus({ preventScroll: true });
    view.scrollIntoView({ block: "nearest" });
  }
  fill();
}

// Go to the next undecided card, or to none, so that one key too many changes no decision.
function advance(from, reveal = true) {
  const next = shown.findIndex((entry, index) => index > from && (query.view === "decided" || isOpen(entry)));
  moveTo(next < 0 ? shown.length : next, reveal);
}

function isOnScreen(view) {
  const { top, bottom } = view.querySelector(".picture").getBoundingClientRect();
  const covered = Math.max(...[".top", ".toolbar"].map((bar) => document.querySelector(bar).getBoundingClientRect().bottom));
  return (top + bottom) / 2 > Math.min(covered, innerHeight) && (top + bottom) / 2 < innerHeight;
}

function choose(indices, chosen) {
  for (const { card, view } of indices.map((index) => shown[index])) {
    if (chosen) selected.add(card);
    else selected.delete(card);
    view.querySelector("input").checked = chosen;
    view.classList.toggle("selected", chosen);
  }
  fixed = Math.max(fixed, ...indices.map((index) => index + 1));
  describeGrid();
}

function repaint(rows) {
  const changed = new Set(rows);
  for (const { card, view } of shown) if (!changed.size || changed.has(card.row)) paint(view, card);
  if (detail.open && current()) paint(detail, current());
}

addEventListener("decided", ({ detail: rows }) => {
  repaint(rows);
  if (reorders()) [isStale, isComplete] = [true, false];
  fill();
});
addEventListener("scroll", () => {
  markSeen();
  fill();
}, { passive: true });
addEventListener("resize", fill);
grid.addEventListener("focusin", (event) => moveTo(indexOf(event.target), false));
detail.addEventListener("close", () => moveTo(cursor));

// A dataset's pictures mostly share one shape, so the frames take that of the first.
grid.addEventListener("load", ({ target }) => {
  const shape = Math.min(Math.max(target.naturalWidth / target.naturalHeight, 1), 1.5);
  document.body.style.setProperty("--shape", shape);
}, { capture: true, once: true });
