// Sorting and searching a study's tables.

function sortBy(table, heading) {
  const ascending = heading.getAttribute("aria-sort") !== "ascending";
  const value = (row) => {
    const text = row.cells[heading.cellIndex].textContent.trim();
    if (!text) return null;
    return Number.isNaN(Number(text)) ? text : Number(text);
  };
  const rows = [...table.tBodies[0].rows];
  table.tBodies[0].append(...rows.sort((a, b) => compare(value(a), value(b), ascending)));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

function search(table, query, counter) {
  const matches = matcher(query);
  const rows = [...table.tBodies[0].rows];
  for (const row of rows) {
    row.hidden = !matches([...row.cells].map((cell) => cell.textContent).join(" "));
  }
  const found = rows.filter((row) => !row.hidden).length;
  counter.value = query.trim() ? `${found} of ${rows.length}` : "";
}

for (const table of document.querySelectorAll("table.sortable")) {
  const section = table.closest("section");
  const input = section.querySelector("input");
  input.addEventListener("input", () => search(table, input.value, section.querySelector("output")));
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}
