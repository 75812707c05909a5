// The list of rows: which it shows, and in what order.

const PAGE = 30;
const everything = { places: [...data.rows.keys()], text: "" };
const searchBox = one("#search");
const orders = new Map(data.orders);
const view = { choice: everything, limit: PAGE, ascending: true };

function sortKey(by) {
  if (by === "rank") return (place) => place;
  if (by === "number") return (place) => data.rows[place].number;
  const order = orders.get(Number(by));
  return (place) => (order ? order[place] : data.rows[place].cells[by]);
}

function chosenPlaces() {
  const key = sortKey(one("#sort").value);
  return [...view.choice.places].sort((a, b) => compare(key(a), key(b), view.ascending));
}

function showList() {
  const places = chosenPlaces();
  const shown = places.slice(0, view.limit);
  const name = data.columns[one("#sort").value];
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

/** Narrows the list. Only a search, which has `matches`, narrows the findings too. */
function choose(choice) {
  Object.assign(view, { choice, limit: PAGE });
  if (!choice.matches) searchBox.value = "";
  one("#status output").value = choice.text;
  one("#status").classList.toggle("active", choice !== everything);
  showList();
  document.dispatchEvent(new CustomEvent("chosen", { detail: choice }));
  // Whatever is scrolled to must clear the toolbar, whose height has just changed.
  document.documentElement.style.scrollPaddingTop = `${one("#toolbar").offsetHeight + 12}px`;
}

function goTo(target) {
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

function chooseAndGo(choice) {
  choose(choice);
  goTo(one("#rows"));
}

searchBox.addEventListener("input", () => {
  const query = searchBox.value.trim();
  choose(query ? search(query) : everything);
  if (one("#results").getBoundingClientRect().top < 0) one("#results").scrollIntoView();
});
one("#sort").addEventListener("change", showList);
onClick("#direction", (button) => {
  view.ascending = !view.ascending;
  button.textContent = view.ascending ? "Ascending" : "Descending";
  showList();
});
onClick("#status button", () => {
  choose(everything);
  searchBox.focus({ preventScroll: true });
});
onClick("#more button", () => {
  const next = listItems[chosenPlaces()[view.limit]];
  view.limit = Infinity;
  showList();
  next.focus({ preventScroll: true });
});
onClick("#scores a", (bar) => {
  const places = JSON.parse(bar.dataset.members);
  const text = `${bar.getAttribute("aria-label")}. This page lists ${places.length || "none"} of them.`;
  chooseAndGo({ places, text });
});
onClick("#map a", (dot) => {
  const place = Number(dot.dataset.place);
  if (!view.choice.places.includes(place)) choose(everything);
  view.limit = Math.max(view.limit, chosenPlaces().indexOf(place) + 1);
  showList();
  goTo(listItems[place]);
});
choose(everything);
