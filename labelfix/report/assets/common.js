// What every part of the page uses. Users' text only ever goes in as text.
//
// One more script defines `source`, which holds the cards and keeps the decisions: browser.js in
// report.html, and server.js in the served page. It has
//   ready                       a promise, where the decisions are not there at once
//   cards(query, shown, count)  the next cards of a view, and their `total`
//   counts(query)               of the undecided rows
//   decide(changes)             each a `row` and its `label`: null to drop, absent to take back
//   accept(query, count)        every change that may be accepted unseen
//   undo()
//   exported()                  the records of a decisions file
//   picture(row, full), original(card)
// The three that change something resolve to the rows, once `decisions` has what is stored.

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);

const decisions = new Map(); // row -> label, or null where it is dropped
const others = new Map(Object.entries(content.others ?? {}).map(([row, about]) => [Number(row), about]));
const typical = new Map(content.typical);
let renames = new Map();

const renamed = (label) => renames.get(label) ?? label;
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const announce = (name, detail) => dispatchEvent(new CustomEvent(name, { detail }));

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function button(text, onclick, className = "") {
  return Object.assign(element("button", className, text), { onclick });
}

function percent(rate) {
  return rate > 0.995 ? ">99%" : rate < 0.005 ? "<1%" : `${Math.round(rate * 100)}%`;
}

function inWords(label) {
  if (renames.has(label)) return `${renames.get(label)} (was ${label})`;
  return Object.hasOwn(content.words, label) ? `${label} (${content.words[label]})` : label;
}

function warn(text) {
  Object.assign(byId("unsaved"), { textContent: text, hidden: !text });
}

// A failure that `warn` has already shown, and that only needs to stop what was being done.
class Refusal extends Error {
  message = "refused";
}
addEventListener("unhandledrejection", (event) => event.reason instanceof Refusal && event.preventDefault());

// A double click or tap is one decision, though the card under the pointer may have changed.
const DOUBLE_CLICK_MS = 350;
let lastClick;
addEventListener("click", (event) => {
  if (!event.detail || !event.target.closest("button:not([data-do=next], [data-do=previous], [data-do=undo])")) return;
  const isAgain = lastClick && event.timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MS && event.x === lastClick.x && event.y === lastClick.y;
  lastClick = event;
  if (event.detail > 1 || isAgain) event.stopImmediatePropagation();
}, { capture: true });

// Return a function that runs `work`, and once more afterwards if it was called again meanwhile.
function coalesced(work) {
  let [running, again] = [false, false];
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}
