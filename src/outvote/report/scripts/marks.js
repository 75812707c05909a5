// Marks of real or fine, which are kept in the browser and saved as a file.

const storageKey = `outvote-marks:${data.key}`;
let marks = {}; // such as { "row:3": "real" }, by places in the data

/** A sandboxed frame, or a browser's settings, may refuse any use of storage. */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    one("#not-kept").hidden = false;
  }
}

function loadMarks() {
  withStorage((storage) => (marks = { ...JSON.parse(storage.getItem(storageKey)) }));
  showMarks();
}

function keepMarks() {
  withStorage((storage) => storage.setItem(storageKey, JSON.stringify(marks)));
  showMarks();
}

function showMarks() {
  for (const button of all(".marks button")) {
    button.setAttribute("aria-pressed", marks[button.parentNode.dataset.of] === button.value);
  }
  const count = Object.keys(marks).length;
  one("#mark-count").value = count ? counted(count, "mark") : "No marks yet";
  for (const button of all(".needs-marks")) button.disabled = !count;
  document.body.classList.toggle("has-marks", count > 0);
}

function marksFile() {
  const marked = (kind, items, entry) =>
    items.flatMap((item, place) => {
      const mark = marks[`${kind}:${place}`];
      return mark ? [entry(item, mark)] : [];
    });
  const findings = marked("finding", data.findings, ({ id, text, weight, count }, mark) => {
    return { id, mark, text, weight, count };
  });
  const rows = marked("row", data.rows, (row, mark) => {
    const cells = Object.fromEntries(data.marked.map((name) => [name, cellOf(row, name)]));
    return { row: row.number, mark, cells };
  });
  const head = { format: "outvote-marks", version: 1, input: data.input, columns: data.scored };
  return JSON.stringify({ ...head, findings, rows }, null, 2) + "\n";
}

onClick(".marks button", (button) => {
  const { of } = button.parentNode.dataset;
  if (marks[of] === button.value) delete marks[of];
  else marks[of] = button.value;
  keepMarks();
});
onClick(".download-marks", () => download("marks.json", "application/json", marksFile()));
onClick("#copy-marks", (button) => copy(marksFile(), button));
onClick("#clear-marks", (button) => {
  if (button.toggleAttribute("data-asking")) return; // a sandboxed frame cannot open a dialog
  marks = {};
  keepMarks();
});
one("#clear-marks").addEventListener("blur", ({ target }) => target.removeAttribute("data-asking"));
window.addEventListener("storage", loadMarks); // the same report in another tab
loadMarks();
