// Saving the decisions as a file that apply and clean read.

// As `protect` in labelfix/data/cells.py: a spreadsheet runs nothing, and labelfix reads it back.
const FORMULA = /^'*(?![+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$)[=+\-@ \t-\r]/;
const STRAY_BYTE = /(\\*)([\udc80-\udcff])|(\\+)(?=udc[89a-f][0-9a-f])/gu;

function csvCell(text) {
  const spelled = text.replace(STRAY_BYTE, (_, before, byte, slashes) =>
    slashes ? slashes + slashes : `${before}${before}\\u${byte.charCodeAt(0).toString(16)}`);
  const cell = FORMULA.test(spelled) ? `'${spelled}` : spelled;
  return /[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

async function exportDecisions() {
  // Only what format 1 cannot say is marked as format 2, which an earlier labelfix refuses.
  const records = (await source.exported()).map((d) => [...d, d[2] === "clear" || d[4] ? "2" : "1"]);
  const lines = records.map((record) => record.map(csvCell).join(",") + "\n");
  const file = new Blob(["path,label,action,sha256,occurrence,time,format\n", ...lines], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "decisions.csv" }).click();
}
