// The list of rows: which it shows, and in what order. The browser's history keeps both.

const PAGE = 30;
const searchBox = one("#search");
const orders = new Map(data.orders);
// `picked` is what a bar or a finding led to, and a search takes its place.
const view = { query: "", picked: null, by: "rank", ascending: true, onlyOutliers: false, limit: PAGE };
let choice = null; // the places that follow from the view, with a text that says what they are

function sortKey(by) {
  if (by === "rank") return (place) => place;
  if (by === "number") return (place) => data.rows[place].number;
  const order = orders.get(Number(by));
  return (place) => (order ? order[place] : data.rows[place].cells[by]);
}

function chosenPlaces() {
  const key = sortKey(view.by);
  return choice.places
    .filter((place) => data.rows[place].flagged || !view.onlyOutliers)
    .sort((a, b) => compare(key(a), key(b), view.ascending));
}

function showList(limit = view.limit) {
  const places = chosenPlaces();
  const shown = places.slice(0, limit);
  const name = data.columns[view.by];
  for (const item of listItems) item.hidden = true;
  for (const place of shown) {
    const item = listItems[place];
    const sortedBy = name === undefined ? [] : [cellChip(name, cellOf(rowOf(item), name))];
    one(".sorted-by", item).replaceChildren(...sortedBy);
    item.hidden = false;
    one("#list").append(item);
  }
  one("#more").hidden = shown.length === places.length;
  one("#more span").textContent = `Showing ${shown.length} of ${places.length}.`;
}

/** Only a search, whose choice has `matches`, narrows the findings too. */
function showView() {
  const query = view.query.trim();
  choice = query ? search(query) : (view.picked ?? { places: [...data.rows.keys()], text: "" });
  if (searchBox.value !== view.query) searchBox.value = view.query;
  one("#sort").value = view.by;
  one("#direction").textContent = view.ascending ? "Ascending" : "Descending";
  one("#only-outliers").checked = view.onlyOutliers;
  one("#status output").value = choice.text;
  one("#status").classList.toggle("active", !!choice.text);
  showList();
  document.dispatchEvent(new CustomEvent("chosen", { detail: choice }));
  // Whatever is scrolled to must clear the toolbar, whose height has just changed.
  document.documentElement.style.scrollPaddingTop = `${one("#toolbar").offsetHeight + 12}px`;
}

/** A step is one that Back undoes. In a notebook, Back belongs to the notebook. */
function change(changes, isStep = false) {
  Object.assign(view, changes);
  try {
    history[isStep && window === top ? "pushState" : "replaceState"]({ view }, "");
  } catch {
    // Browsers limit how often the history may change, and the next change will make up for it.
  }
  showView();
}

function goTo(target) {
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

function pickAndGo(picked) {
  change({ query: "", picked, limit: PAGE }, true);
  goTo(one("#rows"));
}

function goToRow(place) {
  const isChosen = choice.places.includes(place);
  change(isChosen ? {} : { query: "", picked: null }, true);
  change({ limit: Math.max(view.limit, chosenPlaces().indexOf(place) + 1) });
  goTo(listItems[place]);
}

searchBox.addEventListener("input", () => {
  change({ query: searchBox.value, picked: null, limit: PAGE });
  if (one("#results").getBoundingClientRect().top < 0) one("#results").scrollIntoView();
});
one("#sort").addEventListener("change", ({ target }) => change({ by: target.value }));
one("#only-outliers").addEventListener("change", ({ target }) => {
  change({ onlyOutliers: target.checked });
});
onClick("#direction", () => change({ ascending: !view.ascending }));
onClick("#status button", () => {
  change({ query: "", picked: null, limit: PAGE }, true);
  searchBox.focus({ preventScroll: true });
});
onClick("#more button", () => {
  const next = listItems[chosenPlaces()[view.limit]];
  change({ limit: data.rows.length });
  next.focus({ preventScroll: true });
});
window.addEventListener("beforeprint", () => showList(Infinity));
window.addEventListener("afterprint", () => showList());
// A link within the page makes an entry of its own, which starts without a state.
window.addEventListener("popstate", () => change(history.state?.view));
