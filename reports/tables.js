"use strict";

// Sorting and searching of tables, and proofs that open for the printer.

const collator = new Intl.Collator("en", { numeric: true });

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
  body.append(...[...body.rows].sort((a, b) => sign * compareCells(a.cells[at], b.cells[at])));
}

function search(field) {
  const words = field.value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [...document.getElementById(field.dataset.table).tBodies[0].rows];
  for (const row of rows) {
    const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
    row.hidden = !words.every((word) => text.includes(word));
  }
  const found = rows.filter((row) => !row.hidden).length;
  field.nextElementSibling.textContent = words.length ? `${found} of ${rows.length}` : "";
}

for (const header of document.querySelectorAll(".sortable thead th")) {
  header.addEventListener("click", () => sortBy(header));
}
for (const field of document.querySelectorAll("input[data-table]")) {
  field.addEventListener("input", () => search(field));
}
addEventListener("beforeprint", () => {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
});
