// The views, the filters, and the counts that lead to them.

const MENUS = ["given", "suggested", "verdict", "flag", "state", "order"];
const tabs = document.querySelectorAll("[data-view]");
const shortcuts = document.querySelectorAll("[data-given], [data-suggested], [data-flag]");
let acceptableCount = 0;

function fillMenus() {
  const add = (name, values) => byId(name).append(...values.map((value) => new Option(inWords(value), value)));
  add("given", content.classes);
  add("suggested", content.classes);
  byId("flag").append(...content.flags.map((flag) => new Option(flag, flag)));
}

function isChosen(control) {
  return MENUS.every((name) => (query[name] ?? "") === (control.dataset[name] ?? ""));
}

function setQuery(values) {
  const view = values.view ?? "suspects";
  for (const name of MENUS) {
    byId(name).value = values[name] ?? "";
    byId(name).classList.toggle("active", Boolean(values[name]));
  }
  for (const tab of tabs) tab.setAttribute("aria-selected", tab.dataset.view === view);
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(view);
  byId("reset").hidden = !MENUS.some((name) => values[name]);
  show({ ...Object.fromEntries(MENUS.map((name) => [name, values[name] ?? ""])), view });
  for (const control of shortcuts) control.setAttribute("aria-pressed", isChosen(control));
  announce("viewed", view);
  recount();
}

const recount = coalesced(async () => {
  const counts = await source.counts(query);
  const pairs = new Map(counts.pairs.map(([given, suggested, count]) => [JSON.stringify([given, suggested]), count]));
  const most = Math.max(1, ...pairs.values());
  for (const control of document.querySelectorAll("[data-given][data-suggested]")) {
    const count = pairs.get(JSON.stringify([control.dataset.given, control.dataset.suggested])) ?? 0;
    const [heat, isCell] = [Math.sqrt(count / most), control.matches(".cell")];
    const text = !isCell ? number(count) : count < 1000 ? count || "" : `${Math.round(count / 1000)}k`;
    (isCell ? control : control.closest("tr").lastElementChild).textContent = text;
    control.style.setProperty("--heat", heat);
    control.classList.toggle("hot", heat > 0.7);
    control.disabled = !count;
  }
  for (const chip of document.querySelectorAll("[data-flag]")) {
    chip.querySelector("b").textContent = number(counts.flags[chip.dataset.flag] ?? 0);
  }
  acceptableCount = counts.acceptable;
  Object.assign(byId("accept-all"), { textContent: `Accept all ${number(acceptableCount)}`, disabled: !acceptableCount });
  byId("tally").textContent = counts.tally;
  announce("counted", counts);
});

// A menu that was typed in keeps the focus, or the rest of the word would decide cards. One that
// was clicked gives it up, so that the next key decides.
let isTyping = false;
addEventListener("pointerdown", () => (isTyping = false));
addEventListener("keydown", (event) => (isTyping = event.target.matches("select")), { capture: true });
for (const name of MENUS) {
  byId(name).onchange = () => {
    setQuery({ ...query, [name]: byId(name).value });
    if (!isTyping) byId(name).blur();
  };
}
for (const control of shortcuts) control.onclick = () => setQuery(isChosen(control) ? {} : { ...control.dataset });
for (const tab of tabs) tab.onclick = () => setQuery({ view: tab.dataset.view });
byId("reset").onclick = () => setQuery({ view: query.view });
addEventListener("decided", recount);
addEventListener("DOMContentLoaded", async () => {
  await source.ready;
  fillMenus();
  setQuery({});
});
