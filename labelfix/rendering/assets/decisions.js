// A person's decisions: kept in the browser, undone in order, and exported as a decisions file.

const content = JSON.parse(document.getElementById("content").textContent);
const STORAGE_KEY = `labelfix:1:${content.key}`;

// Row number -> [path, label, action, sha256]. Pages of one run share the store.
let decisions = stored() ?? {};
const undoSteps = [];
let atRisk = false;

function stored() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY));
  } catch {
    return null; // storage is switched off; saving says so
  }
}

// Apply {row: decision or undefined}, and return what it replaced.
function save(changes) {
  if (!atRisk) decisions = stored() ?? decisions; // another tab may have decided since
  const before = Object.fromEntries(Object.keys(changes).map((row) => [row, decisions[row]]));
  for (const [row, decision] of Object.entries(changes)) {
    if (decision) decisions[row] = decision;
    else delete decisions[row];
  }
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(decisions));
    atRisk = false;
  } catch {
    atRisk = true;
  }
  return before;
}

// `labelOf` gives a suspect's label, null to drop it, or undefined to leave it undecided.
function decide(suspects, labelOf) {
  const changes = suspects.map((suspect) => {
    const label = labelOf(suspect);
    const decision = [suspect.path, label ?? "", label === null ? "drop" : "label", suspect.sha256];
    return [suspect.row, label === undefined ? undefined : decision];
  });
  undoSteps.push(save(Object.fromEntries(changes)));
}

// Take back the last change, and return the rows it touched.
function undo() {
  return undoSteps.length ? Object.keys(save(undoSteps.pop())).map(Number) : [];
}

// Which button a suspect's decision amounts to, or "" where there is none.
function outcome(suspect) {
  const [, label, action] = decisions[suspect.row] ?? [];
  if (!action) return "";
  if (action === "drop") return "drop";
  return label === suspect.given ? "keep" : label === suspect.suggested ? "accept" : "choose";
}

function allDecisions() {
  return [...content.earlier, ...Object.values(decisions)];
}

// As `protect` in labelfix/data/cells.py: a spreadsheet runs nothing, and labelfix reads it back.
const FORMULA = /^'*(?![+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$)[=+\-@ \t-\r]/;
const STRAY_BYTE = /(\\*)([\udc80-\udcff])|(\\+)(?=udc[89a-f][0-9a-f])/gu;

function csvCell(text) {
  const spelled = text.replace(STRAY_BYTE, (_, before, byte, slashes) =>
    slashes ? slashes + slashes : `${before}${before}\\u${byte.charCodeAt(0).toString(16)}`);
  const cell = FORMULA.test(spelled) ? `'${spelled}` : spelled;
  return /[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

function exportDecisions() {
  const lines = allDecisions().map((decision) => decision.map(csvCell).join(",") + "\n");
  const file = new Blob(["path,label,action,sha256\n", ...lines], { type: "text/csv" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = "decisions.csv";
  link.click();
}
