// Asking: for a class, by part of its name or a new one, and whether to go ahead.

const MOST_CHOICES = 50;
const picker = byId("picker");

function classesMatching(typed) {
  const known = [...new Set([...content.classes, ...decisions.values()].filter(Boolean).map(renamed))];
  const wanted = typed.toLowerCase();
  const rank = (name) =>
    name === typed ? 0 : name.toLowerCase() === wanted ? 1 : name.toLowerCase().startsWith(wanted) ? 2 : 3;
  const found = known.filter((name) => `${name} ${inWords(name)}`.toLowerCase().includes(wanted));
  const choices = found.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_CHOICES);
  const isNew = typed && !known.includes(typed);
  return [...choices.map((name) => [name, inWords(name)]), ...(isNew ? [[typed, `New class “${typed}”`]] : [])];
}

function pickClass(picked) {
  const input = picker.querySelector("input");
  const list = picker.querySelector(".choices");
  let active = 0;

  function highlight(index) {
    active = Math.max(0, Math.min(index, list.children.length - 1));
    [...list.children].forEach((option, i) => option.setAttribute("aria-selected", i === active));
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  input.oninput = () => {
    const options = classesMatching(input.value.trim()).map(([name, text]) => {
      const option = Object.assign(element("div", "", text), { role: "option" });
      option.onclick = () => {
        picker.close();
        picked(name);
      };
      return option;
    });
    list.replaceChildren(...options);
    highlight(0);
  };
  input.onkeydown = (event) => {
    event.stopPropagation();
    if (event.isComposing) return;
    if (event.key === "Enter") list.children[active]?.click();
    else if (event.key === "ArrowDown") highlight(active + 1);
    else if (event.key === "ArrowUp") highlight(active - 1);
    else return;
    event.preventDefault();
  };
  input.value = "";
  input.oninput();
  picker.showModal();
}

function confirmed(question, verb) {
  const dialog = byId("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector(".primary").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    for (const control of dialog.querySelectorAll("button")) {
      control.onclick = () => dialog.close(control.value);
    }
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}
