// The classes: those that look like one, those that hold two things, and their names.

function strip(rows) {
  const pictures = element("div", "strip");
  pictures.append(...rows.map((row) => framed(row)));
  return pictures;
}

function panel(title, ...parts) {
  const box = element("div", "panel");
  box.append(element("h2", "", title), ...parts);
  return box;
}

async function rename(old, name) {
  const merges = name !== old && content.classes.some((other) => other !== old && renamed(other) === name);
  if (merges && !(await confirmed(`Merge “${old}” into “${name}”? It takes effect when you apply.`, "Merge"))) return;
  await source.rename(old, name);
  announce("decided", []);
}

function mergeAdvice([one, other]) {
  const offers = [[one, other], [other, one]].map(([old, name]) => button(`Merge ${old} into ${name}`, () => rename(old, name)));
  const why = element("p", "quiet", "The models find nothing that tells them apart, though they tell both from the other classes.");
  const how = source.rename ? offers : [element("p", "", "To merge them, give apply the option --rename OLD=NEW.")];
  return panel(`“${one}” and “${other}” look like one class`, why, ...[one, other].map((name) => strip(typical.get(name) ?? [])), ...how);
}

function splitAdvice({ name, examples }) {
  const browse = source.learns ? [button("Browse this class", () => setQuery({ view: "browse", given: name }))] : [];
  return panel(`“${name}” seems to hold two different things`, ...examples.map(strip), ...browse);
}

function classLine(name) {
  const line = element("div", "class-line");
  const browse = button(inWords(name), () => setQuery({ view: "browse", given: name, order: "typical" }), "plain");
  const change = renames.has(name)
    ? button("Take back", () => rename(name, name))
    : button("Rename or merge", () => pickClass((picked) => rename(name, picked)));
  line.append(browse, change);
  return line;
}

function drawClasses() {
  if (query.view !== "classes") return;
  const merges = content.advice.merge.filter(([one, other]) => renamed(one) !== renamed(other));
  const advice = [...merges.map(mergeAdvice), ...content.advice.split.map(splitAdvice)];
  const none = element("p", "notice", "No two classes look like one, and none seems to hold two different things.");
  const names = source.rename ? [panel("Names", ...content.classes.map(classLine))] : [];
  byId("class-advice").replaceChildren(...(advice.length ? advice : [none]), ...names);
}

addEventListener("viewed", drawClasses);
addEventListener("decided", drawClasses);
