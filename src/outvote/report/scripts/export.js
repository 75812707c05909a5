// Rows for a spreadsheet: as a CSV file, or on the clipboard with one line for each.

const RESULT_COLUMNS = ["outlier_score", "outlier_rank", "is_outlier", "reason", "mark"];
const formulas = new Set(data.formulas);

function field(value) {
  const text = formulas.has(value) ? `'${value}` : String(value ?? "");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A column that has a result's name is kept under another, as in the output of -o. */
function header() {
  const results = ["row", ...RESULT_COLUMNS];
  const taken = new Set([...results, ...data.columns].map((name) => name.toLowerCase()));
  const own = data.columns.map((name) => {
    if (!results.includes(name.toLowerCase())) return name;
    while (taken.has(name.toLowerCase())) name = `input_${name}`;
    taken.add(name.toLowerCase());
    return name;
  });
  return ["row", ...own, ...RESULT_COLUMNS];
}

function records(places) {
  const lines = places.map((place) => {
    const { number, cells, score, rank, flagged, reason } = data.rows[place];
    return [number, ...cells, score, rank, flagged, reason, marks[`row:${place}`]];
  });
  return [header(), ...lines].map((line) => line.map(field));
}

function forClipboard(places) {
  const line = (fields) => fields.map((text) => text.replace(/[\t\r\n]+/g, " ")).join("\t");
  return records(places).map(line).join("\n");
}

onClick("#download-rows", () => {
  const places = chosenPlaces();
  const lines = records(places).map((fields) => `${fields.join(",")}\r\n`);
  const outliers = places.filter((place) => data.rows[place].flagged).length;
  const name = outliers < data.flagged ? `outliers-${outliers}-of-${data.flagged}` : "outliers";
  download(`${name}.csv`, "text/csv", `\ufeff${lines.join("")}`); // Excel needs the mark for UTF-8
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
