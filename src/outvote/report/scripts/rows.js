// A row's element, which the list holds and a finding copies.

const rowOf = (item) => data.rows[item.dataset.place];
const listItems = all("#list > .row");

function cellChip(name, text) {
  const value = text === null ? element("i", "", "blank") : element("b", "", text);
  return element("span", "cell", element("span", "", name), " ", value);
}

/** Cells are laid out only when asked for, since a page may hold tens of thousands. */
function fillCells(item) {
  const box = one(".all-cells", item);
  if (!box || box.hasChildNodes()) return;
  const shown = data.columns.slice(0, data.columnsShown);
  box.append(...shown.map((name) => cellChip(name, cellOf(rowOf(item), name))));
  const more = data.columns.length - shown.length;
  if (more) box.append(element("i", "", `and ${counted(more, "more column")}, which the CSV has`));
}

onClick(".row .expand", (button) => {
  const item = button.closest(".row");
  fillCells(item);
  button.setAttribute("aria-expanded", item.classList.toggle("expanded"));
});
