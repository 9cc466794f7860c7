// Drawing one row, as a card or opened.

const STRIP_LENGTH = 6;
const saving = new Set(); // rows whose decision is on its way to the store

function picture(row, path = "", full = false) {
  const missing = element("span", "missing", "no picture");
  const src = source.picture(row, full);
  if (!src) return missing;
  const image = Object.assign(new Image(), { alt: path, decoding: "async", src });
  image.onerror = () => image.replaceWith(missing);
  return image;
}

function framed(row, path) {
  const frame = element("div", "picture");
  frame.append(picture(row, path));
  return frame;
}

function setText(within, selector, text) {
  Object.assign(within.querySelector(selector), { textContent: text, title: text });
}

const offersChange = (card) => Boolean(card.suggested) && renamed(card.suggested) !== renamed(card.given);

// Which button a row's decision amounts to, or "" where there is none.
function outcome(card) {
  if (!decisions.has(card.row)) return "";
  const label = renamed(decisions.get(card.row));
  if (label === null) return "drop";
  return label === renamed(card.given) ? "keep" : label === renamed(card.suggested) ? "accept" : "choose";
}

// Show the labels and the decision, in a card or in the opened view.
function paint(view, card) {
  const made = outcome(card);
  const target = made === "choose" ? decisions.get(card.row) : card.suggested;
  view.dataset.outcome = made;
  view.classList.toggle("saving", saving.has(card.row));
  view.classList.toggle("unchanged", made !== "choose" && !offersChange(card));
  setText(view, ".given", inWords(card.given) || (card.verdict ? "no label" : "on another page"));
  setText(view, ".suggested", inWords(target));
  for (const control of view.querySelectorAll(".actions button")) {
    control.setAttribute("aria-pressed", control.dataset.do === made);
  }
  view.querySelector("[data-do=accept]").disabled = !offersChange(card);
  view.querySelector("[data-do=keep]").disabled = !card.given;
}

function badge(card) {
  const chance = card.error === null ? "" : percent(card.error);
  if (card.flags.includes("fails")) return ["relabel", "fails the gate"];
  if (card.verdict !== "keep") return [card.verdict, `${card.verdict} ${chance}`.trim()];
  return [card.error > 0.5 ? "review" : "keep", card.likeliest ? "keep" : `${chance} wrong`];
}

function makeCard(card) {
  const view = byId("card").content.firstElementChild.cloneNode(true);
  view.querySelector(".picture").prepend(picture(card.row, card.path));
  const [tone, text] = badge(card);
  Object.assign(view.querySelector(".badge"), { className: `badge ${tone}`, textContent: text, hidden: !text });
  view.classList.toggle("runner-up", !card.likeliest && !card.flags.includes("fails"));
  const tags = card.flags.filter((flag) => flag !== "fails");
  view.querySelector(".tags").append(...tags.map((flag) => element("span", "", flag)));
  setText(view, ".path", card.path);
  setText(view, ".facts", [card.split, card.size].filter(Boolean).join(" · "));
  paint(view, card);
  return view;
}

function describeDecision(row) {
  if (!decisions.has(row)) return "";
  return decisions.get(row) === null ? "dropped" : `decided: ${inWords(decisions.get(row))}`;
}

function fillStrip(section, rows, card) {
  section.hidden = !rows.length;
  const figures = rows.slice(0, STRIP_LENGTH).map((row) => {
    const [path, label, split] = others.get(row) ?? ["", "", ""];
    const figure = element("figure", label === card.suggested ? "agrees" : "");
    const facts = [split, describeDecision(row)].filter(Boolean).join(" · ");
    figure.append(framed(row, path), element("figcaption", "", inWords(label) || "no label"));
    figure.append(element("div", "facts", facts), element("div", "path quiet", path));
    figure.title = path;
    return figure;
  });
  section.querySelector(".strip").replaceChildren(...figures);
}

function fillTypical(section, label) {
  const rows = typical.get(label) ?? [];
  section.hidden = !rows.length;
  setText(section, "h2", `Typical of ${inWords(label)}`);
  section.querySelector(".strip").replaceChildren(...rows.map((row) => framed(row)));
}

function fillDetail(view, card, place) {
  view.querySelector(".lead .picture").replaceChildren(picture(card.row, card.path, true));
  setText(view, ".reason", card.reason);
  setText(view, ".place", place);
  const facts = {
    File: card.path,
    Split: card.split,
    Size: card.size,
    Verdict: card.flags.includes("fails") ? "fails the gate" : card.verdict,
    "Given is wrong": card.error === null ? "" : percent(card.error),
    "Suggestion is right": card.confidence === null || !card.likeliest ? "" : percent(card.confidence),
    Flags: card.flags.filter((flag) => flag !== "fails").join(", "),
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  const terms = known.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
  view.querySelector("dl").replaceChildren(...terms);
  Object.assign(view.querySelector("a"), { href: source.original(card) || "", hidden: !source.original(card) });
  fillTypical(view.querySelector(".of-given"), card.given);
  fillTypical(view.querySelector(".of-suggested"), offersChange(card) ? card.suggested : "");
  fillStrip(view.querySelector(".copies"), card.copies, card);
  fillStrip(view.querySelector(".similar"), card.similar, card);
  paint(view, card);
}
