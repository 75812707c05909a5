// Marks and choices of fixes, which are kept in the browser and saved as a file.

const storageKey = `outvote-marks:${data.key}`;
let marks = { ...data.marks }; // such as { "row:3": "real" }, by places in the data
let edits = {}; // the texts that were typed for fixes, by their places

const newValue = (place) => edits[place] ?? data.fixes[place].new ?? "";

/** A sandboxed frame, or a browser's settings, may refuse any use of storage. */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    one("#not-kept").hidden = false;
  }
}

function loadMarks() {
  withStorage((storage) => {
    ({ marks, edits } = JSON.parse(storage.getItem(storageKey)) ?? { marks, edits });
  });
  showMarks();
}

function keepMarks() {
  withStorage((storage) => storage.setItem(storageKey, JSON.stringify({ marks, edits })));
  showMarks();
}

function showMarks() {
  for (const button of all(".marks button")) {
    button.setAttribute("aria-pressed", marks[button.parentNode.dataset.of] === button.value);
  }
  for (const box of all(".fix textarea")) {
    if (box !== document.activeElement) box.value = newValue(box.closest(".fix").dataset.place);
  }
  for (const note of all("[data-fix]")) {
    one("b", note).textContent = newValue(note.dataset.fix) || "blank";
    note.hidden = marks[`fix:${note.dataset.fix}`] === "refused";
  }
  const count = Object.keys(marks).length;
  one("#mark-count").value = count ? counted(count, "mark") : "No marks yet";
  for (const button of all(".needs-marks")) button.disabled = !count;
  document.body.classList.toggle("has-marks", count > 0);
}

/** An entry for each of the items that has a mark. */
function marked(kind, items, entry) {
  return items.flatMap((item, place) => {
    const mark = marks[`${kind}:${place}`];
    return mark ? [entry(item, mark, place)] : [];
  });
}

function marksFile() {
  const parts = {
    findings: marked("finding", data.findings, ({ id, text, weight, count }, mark) => {
      return { id, mark, text, weight, count };
    }),
    rows: marked("row", data.rows, (row, mark) => {
      const cells = Object.fromEntries(data.marked.map((name) => [name, cellOf(row, name)]));
      return { row: row.number, mark, cells };
    }),
    fixes: marked("fix", data.fixes, ({ column, value, given }, mark, place) => {
      return { column, value, given, new: newValue(place) || null, mark };
    }),
  };
  // Earlier marks go first, since a later one overrules them.
  const earlier = marked("earlier", data.earlier, (each, mark) => ({ ...each, mark }));
  for (const { part, entry, mark } of earlier.reverse()) parts[part].unshift({ ...entry, mark });
  const head = { format: "outvote-marks", version: 1, input: data.input, columns: data.scored };
  return JSON.stringify({ ...head, ...parts }, null, 2) + "\n";
}

onClick(".marks button", (button) => {
  const { of } = button.parentNode.dataset;
  if (marks[of] === button.value) {
    delete marks[of];
    delete edits[button.closest(".fix")?.dataset.place]; // only a mark can carry an edit
  } else marks[of] = button.value;
  keepMarks();
});
for (const box of all(".fix textarea")) {
  box.addEventListener("input", () => {
    const { place } = box.closest(".fix").dataset;
    edits[place] = box.value.trim();
    marks[`fix:${place}`] = "accepted";
    keepMarks();
  });
}
onClick(".download-marks", () => download("marks.json", "application/json", marksFile()));
onClick("#copy-marks", (button) => copy(marksFile(), button));
onClick("#clear-marks", (button) => {
  if (button.toggleAttribute("data-asking")) return; // a sandboxed frame cannot open a dialog
  [marks, edits] = [{}, {}];
  keepMarks();
});
one("#clear-marks").addEventListener("blur", ({ target }) => target.removeAttribute("data-asking"));
window.addEventListener("storage", loadMarks); // the same report in another tab
loadMarks();
