// Picking a class by typing part of its name, or naming a new one.

const MOST_CHOICES = 50;
const picker = document.getElementById("picker");

function classesMatching(typed) {
  const made = Object.values(decisions).map(([, label]) => label).filter(Boolean);
  const known = [...new Set([...content.classes, ...made])];
  const wanted = typed.toLowerCase();
  const rank = (name) =>
    name === typed ? 0 : name.toLowerCase() === wanted ? 1 : name.toLowerCase().startsWith(wanted) ? 2 : 3;
  const found = known.filter((name) => name.toLowerCase().includes(wanted));
  const choices = found.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_CHOICES);
  const isNew = typed && !known.includes(typed);
  return [...choices.map((name) => [name, name]), ...(isNew ? [[typed, `New class “${typed}”`]] : [])];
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
