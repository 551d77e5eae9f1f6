const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const functions = document.getElementById("function");

const showFunction = () => all("main").forEach((main, index) => (main.hidden = index !== functions.selectedIndex));
functions.onchange = showFunction;
document.getElementById("view").onchange = (event) => (document.body.dataset.view = event.target.value);
document.getElementById("removed").onchange = (event) => document.body.classList.toggle("removed", event.target.checked);
showFunction();

// Lights up each mention of a name in one column. Names mean nothing in the other columns.
function markName(column, name) {
  const mentions = all(".name", column).filter((element) => element.textContent === name);
  for (const element of [...mentions, ...all(`path[data-name="${name}"]`, column)]) element.classList.add("followed");
}

// The value that a line defines: its first name, if an `=` follows.
const definedBy = (line) => line.textContent.match(/^\s*(v\d+)(: \w+)? =/)?.[1];

// Source locations last through every pass, so they lead from a value's definition to what became of it.
function markOrigin(main, origin, clickedColumn) {
  for (const column of all("section", main)) {
    const lines = all(`[data-origin="${origin}"]`, column);
    for (const line of lines) {
      line.classList.add("followed");
      if (line.tagName !== "DEL" && definedBy(line)) markName(column, definedBy(line));
    }
    const text = column.querySelector("pre");
    const first = lines.find((line) => line.parentNode === text && line.offsetParent);
    if (first && column !== clickedColumn) text.scrollTop = first.offsetTop - text.offsetTop - text.clientHeight / 3;
  }
}

document.addEventListener("click", ({ target }) => {
  const column = target.closest("section");
  const name = target.closest(".name")?.textContent;
  if (!column) return;
  if (target.closest("h2")) return void column.classList.toggle("folded");
  if (!name && target.closest("figure")) return void target.closest("figure").classList.toggle("zoomed");

  all(".followed").forEach((element) => element.classList.remove("followed"));
  if (name) markName(column, name);
  const line = name ? all("pre > :not(del)", column).find((line) => definedBy(line) === name) : target.closest("pre > *");
  if (line?.dataset.origin) markOrigin(column.parentNode, line.dataset.origin, column);
});
