// Drawing one suspect, as a card or opened. Users' text only ever goes in as text.

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function percent(rate) {
  return rate > 0.995 ? ">99%" : rate < 0.005 ? "<1%" : `${Math.round(rate * 100)}%`;
}

function picture(row, path) {
  if (!content.pictures[row]) return element("span", "missing", "no picture");
  const src = `data:image/webp;base64,${content.pictures[row]}`;
  return Object.assign(new Image(), { src, alt: path, decoding: "async" });
}

function setText(within, selector, text) {
  Object.assign(within.querySelector(selector), { textContent: text, title: text });
}

function inWords(label) {
  return Object.hasOwn(content.words, label) ? `${label} (${content.words[label]})` : label;
}

// Show the labels and the decision, in a card or in the opened view.
function paint(view, suspect) {
  const made = outcome(suspect);
  const target = made === "choose" ? decisions[suspect.row][1] : suspect.suggested;
  view.dataset.outcome = made;
  view.classList.toggle("unchanged", !target || target === suspect.given);
  setText(view, ".given", inWords(suspect.given) || "no label");
  setText(view, ".suggested", inWords(target));
  for (const button of view.querySelectorAll(".actions button")) {
    button.setAttribute("aria-pressed", button.dataset.do === made);
  }
  view.querySelector("[data-do=accept]").disabled = !suspect.suggested;
  view.querySelector("[data-do=keep]").disabled = !suspect.given;
}

function makeCard(suspect) {
  const card = document.getElementById("card").content.firstElementChild.cloneNode(true);
  card.querySelector(".picture").prepend(picture(suspect.row, suspect.path));
  const badge = card.querySelector(".badge");
  badge.classList.add(suspect.verdict);
  const kept = suspect.verdict === "keep";
  const chance = suspect.error === null || (kept && suspect.likeliest) ? "" : percent(suspect.error);
  badge.textContent = kept && chance ? `keep, ${chance} wrong` : `${suspect.verdict} ${chance}`.trim();
  card.classList.toggle("runner-up", !suspect.likeliest);
  card.querySelector(".tags").append(...suspect.flags.map((flag) => element("span", "", flag)));
  setText(card, ".path", suspect.path);
  paint(card, suspect);
  return card;
}

function fillStrip(section, rows, suspect) {
  section.hidden = !rows.length;
  const figures = rows.map((row) => {
    const [path, label, split] = content.others[row];
    const side = label === suspect.suggested ? "agrees" : "";
    const figure = element("figure", side);
    const frame = element("div", "picture");
    frame.append(picture(row, path));
    figure.append(frame, element("figcaption", "", inWords(label) || "no label"));
    figure.append(element("div", "path quiet", split ? `${split}: ${path}` : path));
    figure.title = path;
    return figure;
  });
  section.querySelector(".strip").replaceChildren(...figures);
}

function fillDetail(view, suspect, place) {
  view.querySelector(".lead .picture").replaceChildren(picture(suspect.row, suspect.path));
  setText(view, ".reason", suspect.reason);
  setText(view, ".place", place);
  const facts = {
    File: suspect.path,
    Split: suspect.split,
    Verdict: suspect.verdict,
    "Given is wrong": suspect.error === null ? "" : percent(suspect.error),
    "Suggestion is right": suspect.confidence === null || !suspect.likeliest ? "" : percent(suspect.confidence),
    Flags: suspect.flags.join(", "),
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  const terms = known.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
  view.querySelector("dl").replaceChildren(...terms);
  Object.assign(view.querySelector("a"), { href: suspect.link, hidden: !suspect.link });
  fillStrip(view.querySelector(".copies"), suspect.copies, suspect);
  fillStrip(view.querySelector(".similar"), suspect.similar, suspect);
  paint(view, suspect);
}
