// Findings, which open to copies of their first rows.

const ROWS_IN_FINDING = 5;
const findingItems = all(".finding");
const findingOf = (item) => data.findings[item.closest(".finding").dataset.place];

/** Of the rows that a search has found, if it has found any of this finding's. */
function fillFinding(item) {
  const { members } = findingOf(item);
  const found = members.filter((place) => choice.matches && choice.places.includes(place));
  const shown = (found.length ? found : members).slice(0, ROWS_IN_FINDING);
  const copies = shown.map((place) => listItems[place].cloneNode(true));
  for (const copy of copies) {
    copy.hidden = false;
    copy.removeAttribute("id");
  }
  one(".rows", item).replaceChildren(...copies);
  one(".list-all", item).hidden = shown.length === members.length;
}

const fillOpenFindings = () => findingItems.filter((item) => one("[open]", item)).forEach(fillFinding);

document.addEventListener("chosen", ({ detail: { matches, places } }) => {
  for (const item of findingItems) {
    const { text, members } = findingOf(item);
    item.hidden = !!matches && !matches(text) && !members.some((place) => places.includes(place));
  }
  one("#findings").hidden = findingItems.every((item) => item.hidden);
  fillOpenFindings();
});
for (const item of findingItems) {
  one("summary", item).addEventListener("click", () => fillFinding(item));
  // A browser's own search opens a finding without a click.
  one("details", item).addEventListener("toggle", () => one(".row", item) || fillFinding(item));
}
onClick(".list-all", (button) => {
  const { members, text } = findingOf(button);
  pickAndGo({ places: members, text: `${counted(members.length, data.noun)} of: ${text}` });
});

// Paper cannot be clicked, so everything opens for it.
window.addEventListener("beforeprint", () => {
  for (const details of all(".finding details:not([open])")) {
    details.open = true;
    details.classList.add("for-print");
    fillFinding(details.parentNode);
  }
  all("#list > .row:not([hidden])").forEach(fillCells);
});
window.addEventListener("afterprint", () => {
  for (const details of all(".for-print")) {
    details.open = false;
    details.classList.remove("for-print");
  }
});
// A link to a finding opens it, even if a search has hidden it.
for (const link of all('a[href^="#finding-"]')) {
  link.addEventListener("click", () => {
    const item = one(link.hash);
    if (item.hidden) change({ query: "" }, true);
    one("details", item).open = true;
  });
}
change(history.state?.view);
