// The served page's source: it asks labelfix/review/views.py, and stores nothing itself.

const POLL_MS = 500;
const STOPPED = "The server has stopped, so nothing more can be saved. Run labelfix review again, and open its new address.";

let revision = -1;
let writes = Promise.resolve(); // in the order in which they were made
let unsent = 0;

async function ask(action, values = {}) {
  const body = JSON.stringify({ run: content.run, ...values });
  const response = await fetch(action, { method: "POST", body }).catch(() => null);
  if (response?.status === 409) location.reload();
  if (!response || response.status === 403) {
    warn(STOPPED);
    throw new Refusal();
  }
  if (byId("unsaved").textContent === STOPPED) warn("");
  if (response.ok) return response.json();
  warn(await response.text());
  throw new Refusal();
}

function takeState(state) {
  revision = state.revision;
  if (state.decisions) {
    decisions.clear();
    renames = new Map(Object.entries(state.renames));
  }
  for (const row of state.rows ?? []) decisions.delete(row);
  for (const [row, label] of state.decisions ?? state.changed ?? []) decisions.set(row, label);
  return state.rows;
}

function inTurn(work) {
  const done = writes.then(work);
  writes = done.catch(() => {});
  return done;
}

function write(action, values) {
  unsent += 1;
  return inTurn(async () => {
    const rows = takeState(await ask(action, { revision, ...values }));
    warn("");
    return rows;
  }).finally(() => (unsent -= 1));
}

function tally({ decided, found, likely_left: left, recent, recent_wrong: wrong }) {
  const parts = [`${number(decided)} decided`, `${counted(found, "error")} found`];
  parts.push(left < 0.5 ? "likely none left" : `about ${number(Math.round(left))} likely left`);
  return [...parts, ...(recent ? [`${wrong} of the last ${recent} were wrong`] : [])].join(" · ");
}

const source = {
  learns: true,
  async cards(query, shown, count) {
    const found = await ask("cards", { query, shown, count });
    for (const [row, about] of Object.entries(found.others)) others.set(Number(row), about);
    for (const [label, rows] of found.typical) typical.set(label, rows);
    return found;
  },
  async counts(query) {
    const counts = await ask("counts", { query });
    return { ...counts, tally: tally(counts.progress) };
  },
  decide: (changes) => write("decide", { changes }),
  accept: (query, count) => write("accept", { query, count }),
  undo: () => write("undo"),
  rename: (old, name) => write("rename", { old, name }),
  exported: () => inTurn(() => ask("export")),
  picture: (row, full) => `pictures/${content.run}/${row}/${full ? "full" : "small"}`,
  original: (card) => card.hasFile && source.picture(card.row, true),
};

// Asking often shows another tab's decisions, and a server that has gone.
async function poll() {
  await inTurn(async () => {
    const state = await ask("state", { revision });
    takeState(state);
    if (state.decisions) announce("decided", []);
  }).catch(() => {});
  setTimeout(poll, POLL_MS);
}

takeState(content);
setTimeout(poll, POLL_MS);
addEventListener("beforeunload", (event) => unsent && event.preventDefault());
