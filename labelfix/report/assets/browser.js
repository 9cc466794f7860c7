// report.html's source: the cards that it carries, and decisions in the browser's storage.
//
// A decision is [path, label, action, sha256, occurrence, time], as in a decisions file. It is
// stored under its image, not its row, so that it outlives the run that it was made in.

const DATASET_KEY = `labelfix:2:${content.keys.dataset}:`;
const STORAGE_KEY = DATASET_KEY + content.keys.run;
const MOST_UNDO_STEPS = 100;
const [PATH, LABEL, ACTION, HASH, OCCURRENCE, TIME] = Array(6).keys();

const imageOf = (decision) => JSON.stringify([decision[PATH], decision[HASH], decision[OCCURRENCE]]);
const byTime = (a, b) => (a[TIME] > b[TIME]) - (a[TIME] < b[TIME]);
const carried = new Map(Object.values(content.cards).map((card) => [card.row, card]));
const rowOfImage = new Map([...carried.values()].map((card) => [imageOf(decisionOn(card)), card.row]));

let store = { made: {}, undo: [] };
let standing = new Map(); // image -> its newest decision
let atRisk = false;

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null; // storage is switched off; saving says so
  }
}

function fromFormat1() {
  const old = Object.entries(stored(`labelfix:1:${content.keys.format1}`) ?? {});
  const made = old.map(([row, decision]) => [...decision, carried.get(Number(row))?.occurrence ?? "", ""]);
  return { made: Object.fromEntries(made.map((decision) => [imageOf(decision), decision])), undo: [] };
}

function decisionOn(card, label) {
  const action = label === undefined ? "clear" : label === null ? "drop" : "label";
  return [card.path, label ?? "", action, card.sha256, card.occurrence, ""];
}

// A decision from another page or round gets a bare card, so that it too can be seen and changed.
function rowFor(decision) {
  const image = imageOf(decision);
  if (!rowOfImage.has(image)) {
    const [path, , , sha256, occurrence] = decision;
    const row = -1 - rowOfImage.size;
    const blanks = { given: "", suggested: "", split: "", reason: "", size: "", link: "", verdict: "" };
    const lists = { flags: [], copies: [], similar: [] };
    carried.set(row, { row, path, sha256, occurrence, error: null, confidence: null, group: -1, ...blanks, ...lists });
    rowOfImage.set(image, row);
  }
  return rowOfImage.get(image);
}

// The run's own decision wins a tie: it may be this one, exported and then corrected by hand.
function settleDecisions() {
  standing = new Map(Object.entries(store.made));
  for (const decision of content.earlier) {
    const own = standing.get(imageOf(decision));
    if (!own || own[TIME] <= decision[TIME]) standing.set(imageOf(decision), decision);
  }
  decisions.clear();
  const oldestFirst = [...standing.values()].sort(byTime);
  for (const decision of oldestFirst) {
    if (decision[ACTION] !== "clear") decisions.set(rowFor(decision), decision[LABEL] || null);
  }
}

function catchUp() {
  if (!atRisk) store = stored(STORAGE_KEY) ?? store; // another tab may have decided since
  settleDecisions();
}

function save(made, undoable = true) {
  const cleared = (decision) => decision.with(LABEL, "").with(ACTION, "clear");
  if (undoable) store.undo = [...store.undo, made.map((d) => standing.get(imageOf(d)) ?? cleared(d))].slice(-MOST_UNDO_STEPS);
  for (const decision of made) {
    const before = Date.parse(standing.get(imageOf(decision))?.[TIME]) || 0;
    store.made[imageOf(decision)] = decision.with(TIME, new Date(Math.max(Date.now(), before + 1)).toISOString());
  }
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(store));
    atRisk = false;
  } catch {
    atRisk = true;
  }
  warn(atRisk ? "This browser is not storing your decisions. Export them before you close the page." : "");
  settleDecisions();
  return made.map(rowFor);
}

const FILTERS = {
  given: (card) => [card.given],
  suggested: (card) => [card.suggested],
  verdict: (card) => [card.verdict, ["relabel", "review"].includes(card.verdict) && "doubted"],
  flag: (card) => card.flags,
  state: (card) => [decisions.has(card.row) ? "done" : "open"],
};

function select(query) {
  const rows = { suspects: content.suspects, copies: content.grouped }[query.view] ?? [...decisions.keys()].reverse();
  const cards = rows.map((row) => carried.get(row));
  const matches = (card) => Object.keys(FILTERS).every((name) => !query[name] || FILTERS[name](card).includes(query[name]));
  if (query.view !== "copies") return cards.filter(matches);
  const groups = new Set(cards.filter(matches).map((card) => card.group));
  return cards.filter((card) => groups.has(card.group));
}

const acceptable = (query) => (query.view === "suspects" ? select(query) : []).filter((c) => c.acceptable && !decisions.has(c.row));

const source = {
  async cards(query, shown, count) {
    const [all, taken] = [select(query), new Set(shown)];
    return { cards: all.filter((card) => !taken.has(card.row)).slice(0, count), total: all.length };
  },
  async counts(query) {
    const open = select({ view: "suspects", state: "open" });
    const doubted = open.filter((card) => FILTERS.verdict(card).includes("doubted"));
    const pairs = Map.groupBy(doubted, (card) => JSON.stringify([card.given, card.suggested]));
    const here = content.suspects.length - open.length;
    const elsewhere = decisions.size - here;
    return {
      pairs: [...pairs].map(([pair, cards]) => [...JSON.parse(pair), cards.length]),
      flags: Object.fromEntries(content.flags.map((flag) => [flag, open.filter((c) => c.flags.includes(flag)).length])),
      acceptable: acceptable(query).length,
      tally: `${number(here)} of ${number(content.suspects.length)} decided${elsewhere ? `, and ${number(elsewhere)} more that the export holds too` : ""}`,
    };
  },
  async decide(changes) {
    catchUp();
    return save(changes.map(({ row, label }) => decisionOn(carried.get(row), label)));
  },
  async accept(query) {
    catchUp();
    return save(acceptable(query).map((card) => decisionOn(card, card.suggested)));
  },
  async undo() {
    catchUp();
    return save(store.undo.pop() ?? [], false);
  },
  exported: () => [...standing.values()], // with those taken back, which an earlier export may hold
  picture: (row) => content.pictures[row] && `data:image/webp;base64,${content.pictures[row]}`,
  original: (card) => card.link,
};

// Decisions that this browser holds for other runs of the dataset are offered, never taken unasked.
function offerOtherRuns() {
  let keys = [];
  try {
    keys = Object.keys(localStorage).filter((key) => key.startsWith(DATASET_KEY) && key !== STORAGE_KEY);
  } catch {
    // storage is switched off
  }
  const theirs = keys.flatMap((key) => Object.values(stored(key)?.made ?? {}));
  const newest = new Map(theirs.sort(byTime).map((d) => [imageOf(d), d]));
  const unknown = [...newest.values()].filter((d) => d[ACTION] !== "clear" && !standing.has(imageOf(d)));
  const use = button("Use them here", () => {
    catchUp();
    announce("decided", save(unknown));
    byId("other-runs").hidden = true;
  });
  byId("other-runs").replaceChildren(`This browser holds ${counted(unknown.length, "decision")} from other runs of this dataset. `, use);
  byId("other-runs").hidden = !unknown.length;
}

// Chromium silently gives a file a storage that keeps nothing, if it asks before the browser has
// registered the page. A question about locks is only answered after that.
source.ready = Promise.allSettled([navigator.locks?.query()]).then(() => {
  store = stored(STORAGE_KEY) ?? fromFormat1();
  settleDecisions();
  offerOtherRuns();
});
addEventListener("storage", () => {
  catchUp();
  announce("decided", []);
});
addEventListener("beforeunload", (event) => atRisk && event.preventDefault());
