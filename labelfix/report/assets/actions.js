// What each key and button does.

const dropping = new Set(); // those of `saving` that are drops

function dropsLastCopy(cards) {
  const going = new Set(cards.map((card) => card.row));
  const isGone = (row) => going.has(row) || decisions.get(row) === null || dropping.has(row);
  return cards.some((card) => card.copies.length && card.copies.every(isGone));
}

// `labelOf` gives a card's label, null to drop it, undefined to take it back, or "" to pass it over.
async function settle(labelOf) {
  const cards = (selected.size ? [...selected] : [current()]).filter((card) => card && labelOf(card) !== "");
  if (!cards.length) return;
  const changes = cards.map((card) => ({ row: card.row, label: labelOf(card) }));
  const drops = changes[0].label === null;
  const question = "This drops the last image of its kind: every copy of it would be gone.";
  if (drops && dropsLastCopy(cards) && !(await confirmed(question, "Drop it"))) return;
  const rows = changes.map(({ row }) => row);
  for (const row of rows) [saving, ...(drops ? [dropping] : [])].forEach((set) => set.add(row));
  repaint(rows);
  const last = shown.findLastIndex(({ card }) => cards.includes(card));
  if (selected.size) choose([...shown.keys()].filter((index) => selected.has(shown[index].card)), false);
  if (changes[0].label !== undefined) advance(last);
  try {
    await source.decide(changes);
  } catch (error) {
    if (last < cursor) moveTo(last); // it is still to be decided
    throw error;
  } finally {
    for (const row of rows) [saving, dropping].forEach((set) => set.delete(row));
    announce("decided", rows);
  }
}

async function acceptAll() {
  const [asked, count] = [query, acceptableCount];
  const question = `Accept ${counted(count, "suggestion")} without looking at each? Test rows and outliers are left for you.`;
  if (count && (await confirmed(question, "Accept"))) announce("decided", await source.accept(asked, count));
}

function step(by) {
  moveTo(Math.min(Math.min(cursor, shown.length) + by, shown.length - 1));
}

// Groups do not fill their lines, so the card above or below is found by where it is.
function stepLine(direction) {
  if (detail.open || !current()) return step(direction);
  const { offsetTop: top, offsetLeft: left } = shown[cursor].view;
  const beyond = shown.filter(({ view }) => (view.offsetTop - top) * direction > 0);
  const line = beyond.filter(({ view }) => view.offsetTop === beyond.at(direction > 0 ? 0 : -1).view.offsetTop);
  if (line.length) moveTo(shown.indexOf(line.findLast(({ view }) => view.offsetLeft <= left)));
}

const DECIDING = {
  accept: () => settle((card) => (offersChange(card) ? card.suggested : "")),
  keep: () => settle((card) => card.given),
  choose: () => (current() || selected.size) && pickClass((label) => settle(() => label)),
  drop: () => settle(() => null),
  clear: () => settle((card) => (isOpen({ card }) ? "" : undefined)),
};

const ACTIONS = {
  ...DECIDING,
  previous: () => step(-1),
  next: () => step(1),
  up: () => stepLine(-1),
  down: () => stepLine(1),
  select: () => current() && choose([cursor], !selected.has(current())),
  unselect: () => choose([...shown.keys()].slice(0, fixed), false),
  selectSeen() {
    markSeen();
    choose([...shown.keys()].slice(0, fixed).filter((index) => isOpen(shown[index])), true);
  },
  close: () => detail.close(),
  acceptAll,
  export: exportDecisions,
  open() {
    if (detail.open || !current()) return detail.close();
    ACTIONS.unselect();
    detail.showModal();
    detail.focus();
    moveTo(cursor);
  },
  async undo() {
    const rows = await source.undo();
    announce("decided", rows);
    const first = shown.findIndex(({ card }) => rows.includes(card.row));
    if (first >= 0) moveTo(first);
  },
};

const KEYS = {
  a: "accept", k: "keep", c: "choose", d: "drop", u: "clear", z: "undo", e: "export", x: "select", escape: "unselect",
  enter: "open", " ": "open", arrowleft: "previous", arrowright: "next", arrowup: "up", arrowdown: "down",
};

// The key as it is printed or, on a layout without Latin letters, by its place. "" if it is not ours.
function keyOf(event) {
  const byPlace = !/^[ -~]+$/.test(event.key) && /^Key[A-Z]$|^Digit/.test(event.code);
  const key = (byPlace ? event.code.at(-1) : event.key).toLowerCase();
  const isChord = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  const pressable = key === "enter" || key === " " ? ", button, a, input" : "";
  const isTheirs = event.target.matches(`select, input:not([type=checkbox])${pressable}`);
  return isChord || isTheirs || document.querySelector("dialog[open]:not(#detail)") ? "" : key;
}

addEventListener("keydown", (event) => {
  const action = KEYS[keyOf(event)];
  if (event.key === "Escape" && event.target.matches("select")) event.target.blur();
  if (!action || (action === "unselect" && detail.open)) return;
  if (grid.closest("[hidden]") && !["undo", "export"].includes(action)) return;
  event.preventDefault();
  if (action in DECIDING && event.repeat) return;
  const isUnseen = current() && !detail.open && !selected.size && !isOnScreen(shown[cursor].view);
  if (action in DECIDING && isUnseen) return moveTo(cursor);
  ACTIONS[action]();
});

let anchor = 0; // where a range of selected cards starts

addEventListener("click", (event) => {
  const { target } = event;
  if (target instanceof HTMLDialogElement && event.detail === 1) {
    const box = target.getBoundingClientRect();
    const { clientX: x, clientY: y } = event;
    if (x < box.left || x > box.right || y < box.top || y > box.bottom) target.close();
  }
  const index = indexOf(target);
  const control = target.closest("[data-do]");
  if (index >= 0) moveTo(index, false);
  if (index >= 0 && (target.matches("input") || event.shiftKey)) {
    const [first, last] = event.shiftKey ? [anchor, index].sort((a, b) => a - b) : [index, index];
    anchor = index;
    return choose([...shown.keys()].slice(first, last + 1), event.shiftKey || target.checked);
  }
  if (index >= 0 && control && !selected.has(current())) ACTIONS.unselect();
  if (control) ACTIONS[control.getAttribute("aria-pressed") === "true" && !selected.size ? "clear" : control.dataset.do]();
});
