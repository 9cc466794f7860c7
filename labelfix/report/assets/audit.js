// The audit: one drawn image at a time, with no word of its label, its path or the suggestion.

const auditView = byId("audit");
let asking; // the row on screen

async function drawAudit(count) {
  if (query.view !== "audit") return;
  const { rows, drawn, typical: examples, result } = await inTurn(() => ask("audit", { count }));
  byId("audit-start").hidden = rows.length > 0;
  byId("audit-question").hidden = !rows.length;
  byId("audit-result").textContent = result ? `${result[0]} of the given labels are wrong (${result[1]}).` : "";
  byId("audit-place").textContent = `${number(drawn - rows.length + 1)} of ${number(drawn)}`;
  if (rows[0] !== asking) auditView.querySelector(".picture").replaceChildren(...rows.slice(0, 1).map((row) => picture(row, "", true)));
  if (rows.length > 1) picture(rows[1], "", true); // fetched ahead
  asking = rows[0];
  const choices = [...new Map(examples.map(([name, pictures]) => [renamed(name), pictures]))].map(([name, pictures], index) => {
    const choice = button("", () => answer(name));
    const caption = element("span", "", ` ${inWords(name)}`);
    if (index < 10) caption.prepend(element("kbd", "", (index + 1) % 10));
    choice.append(strip(pictures), caption);
    return choice;
  });
  const names = choices.map((choice) => choice.textContent).join();
  if (byId("audit-choices").dataset.names !== names) byId("audit-choices").replaceChildren(...choices);
  byId("audit-choices").dataset.names = names;
}

async function answer(label) {
  if (asking === undefined) return; // the next image is not there yet
  const row = asking;
  asking = undefined;
  await source.decide([{ row, label }]).finally(() => announce("decided", [row]));
}

byId("audit-start").onsubmit = (event) => {
  event.preventDefault();
  drawAudit(byId("audit-count").valueAsNumber).then(recount);
};
byId("audit-other").onclick = () => pickClass(answer);
byId("audit-none").onclick = () => answer(null);

addEventListener("keydown", (event) => {
  const key = query.view === "audit" && !event.repeat && keyOf(event);
  const control = /^\d$/.test(key) ? byId("audit-choices").children[(Number(key) + 9) % 10] : byId({ c: "audit-other", d: "audit-none" }[key]);
  if (!control || byId("audit-question").hidden) return;
  event.preventDefault();
  control.click();
});
addEventListener("viewed", () => drawAudit());
addEventListener("decided", () => drawAudit());
addEventListener("counted", ({ detail: counts }) => {
  byId("audited").innerHTML = counts.audit; // the server's own template, which holds only figures
  byId("auditing").hidden = !counts.auditing || query.view === "audit";
  byId("auditing").textContent = `${counted(counts.auditing, "row")} drawn for the audit stay hidden until you answer them there.`;
});
