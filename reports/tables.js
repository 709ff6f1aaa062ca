"use strict";

// What every page has: tables that sort and filter, diagrams, and proofs that open for the printer.

const collator = new Intl.Collator("en", { numeric: true });

function element(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}

// A browser may put values back into fields after Back, and sends no input event for that.
function keepCurrent(fields, update) {
  fields.addEventListener("input", update);
  addEventListener("pageshow", () => setTimeout(update));
  update();
}

function compareCells(one, other) {
  const [a, b] = [one, other].map((cell) => cell.dataset.value ?? cell.textContent);
  return Number(a) - Number(b) || collator.compare(a, b);
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const cell of header.parentElement.cells) cell.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const at = header.cellIndex;
  const isBlank = (row) => row.cells[at].dataset.value === ""; // which comes last either way
  const order = (a, b) => isBlank(a) - isBlank(b) || sign * compareCells(a.cells[at], b.cells[at]);
  body.append(...[...body.rows].sort(order));
}

// A number matches only as a whole, so that 6 does not find 0.6 or 16. Figures are not searched.
function matches(row, words) {
  const cells = [...row.cells].filter((cell) => !("value" in cell.dataset));
  const text = cells.map((cell) => cell.textContent.toLowerCase()).join(" ");
  const numbers = text.match(/-?\d+(\.\d+)?/g) ?? [];
  return words.every((word) => (/^-?\d+(\.\d+)?$/.test(word) ? numbers : text).includes(word));
}

function filter(bar) {
  const [field, choice] = ["input", "select"].map((tag) => bar.querySelector(tag));
  const words = field.value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [...document.getElementById(field.dataset.table).tBodies[0].rows];
  for (const row of rows) {
    row.hidden = !matches(row, words) || Boolean(choice?.value && row.dataset.rule !== choice.value);
  }
  const found = rows.filter((row) => !row.hidden).length;
  bar.querySelector("output").textContent = found < rows.length ? `${found} of ${rows.length}` : "";
}

for (const header of document.querySelectorAll(".sortable thead th")) {
  header.addEventListener("click", () => sortBy(header));
  header.addEventListener("keydown", ({ key }) => key === "Enter" && sortBy(header));
}
for (const bar of document.querySelectorAll(".search")) keepCurrent(bar, () => filter(bar));
for (const link of document.querySelectorAll("a[data-rule]")) {
  link.addEventListener("click", () => {
    const bar = document.querySelector("#disagreements .search");
    [bar.querySelector("input").value, bar.querySelector("select").value] = ["", link.dataset.rule];
    filter(bar);
  });
}
function showRoot(figure) {
  const nodes = [...figure.querySelectorAll(".node")].map((node) => node.getBoundingClientRect());
  const root = nodes.reduce((one, other) => (other.top < one.top ? other : one));
  const frame = figure.getBoundingClientRect();
  figure.scrollLeft += root.left - frame.left - Math.max(frame.width - root.width, 0) / 2;
}

for (const figure of document.querySelectorAll(".tree")) {
  showRoot(figure);
  document.getElementById("zoom")?.addEventListener("change", ({ target }) => {
    figure.classList.toggle("zoomed", target.checked);
    showRoot(figure);
  });
}
addEventListener("beforeprint", () => {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
});
