// Rows for a spreadsheet: as a CSV file, or on the clipboard with one line for each.

const RESULT_COLUMNS = ["outlier_score", "outlier_rank", "is_outlier", "reason", "mark"];
const formulas = new Set(data.formulas);

function field(value) {
  const text = formulas.has(value) ? `'${value}` : String(value ?? "");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function records(places) {
  const lines = places.map((place) => {
    const { number, cells, score, rank, flagged, reason } = data.rows[place];
    return [number, ...cells, score, rank, flagged, reason, marks[`row:${place}`]];
  });
  return [["row", ...data.columns, ...RESULT_COLUMNS], ...lines].map((line) => line.map(field));
}

function forClipboard(places) {
  const line = (fields) => fields.map((text) => text.replace(/[\t\r\n]+/g, " ")).join("\t");
  return records(places).map(line).join("\n");
}

onClick("#download-rows", () => {
  const lines = records(chosenPlaces()).map((fields) => `${fields.join(",")}\r\n`);
  download("outliers.csv", "text/csv", `\ufeff${lines.join("")}`); // Excel needs the mark for UTF-8
});
onClick("#copy-rows", (button) => copy(forClipboard(chosenPlaces()), button));

// A selection of whole rows is copied as rows. Any other is left to the browser.
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  if (selection.isCollapsed) return;
  const range = selection.getRangeAt(0);
  const common = range.commonAncestorContainer;
  if (!common.matches?.(".rows, .row")) return;
  const items = common.matches(".row") ? [common] : all(".row:not([hidden])", common);
  const places = items.filter((item) => range.intersectsNode(item)).map((item) => item.dataset.place);
  event.clipboardData.setData("text/plain", forClipboard(places));
  event.preventDefault();
});
