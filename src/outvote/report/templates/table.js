const collator = new Intl.Collator(undefined, { numeric: true });

function compare(a, b) {
  const [x, y] = [a, b].map((text) => (text === "" ? NaN : Number(text.replace(",", "."))));
  if (Number.isNaN(x) !== Number.isNaN(y)) return Number.isNaN(x) ? 1 : -1;
  return Number.isNaN(x) ? collator.compare(a, b) : x - y;
}

function sortBy(table, heading) {
  const ascending = heading.getAttribute("aria-sort") !== "ascending";
  const value = (row) => {
    const cell = row.cells[heading.cellIndex];
    return cell.dataset.value ?? cell.textContent.trim();
  };
  const rows = [...table.tBodies[0].rows];
  rows.sort((a, b) => (ascending ? 1 : -1) * compare(value(a), value(b)));
  table.tBodies[0].append(...rows);
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

function search(table, text, counter) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [...table.tBodies[0].rows];
  for (const row of rows) {
    const content = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
    row.hidden = !words.every((word) => content.includes(word));
  }
  const found = rows.filter((row) => !row.hidden).length;
  counter.value = words.length ? `${found} of ${rows.length}` : "";
}

for (const table of document.querySelectorAll("table.sortable")) {
  const section = table.closest("section");
  const input = section.querySelector("input");
  input.addEventListener("input", () => search(table, input.value, section.querySelector("output")));
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}
