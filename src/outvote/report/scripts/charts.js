// The bars of the scores and the dots of the map, which lead to their rows.

const REACH = 22; // pixels around a dot, so that a finger finds it
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const mapDots = all("#map a").reverse(); // the oddest first, since it is drawn last

function nearestDot({ clientX, clientY }) {
  const distances = mapDots.map((dot) => {
    const { left, top, width, height } = dot.getBoundingClientRect();
    return Math.hypot(left + width / 2 - clientX, top + height / 2 - clientY);
  });
  const least = Math.min(...distances);
  return least <= REACH ? mapDots[distances.indexOf(least)] : null;
}

onClick("#scores a", (bar) => {
  const places = JSON.parse(bar.dataset.members);
  const text = `${bar.getAttribute("aria-label")}. This page lists ${places.length} of them.`;
  view.onlyOutliers = false;
  pickAndGo({ places, text });
});
one("#map").addEventListener("click", (event) => {
  const dot = event.target.closest("a") ?? nearestDot(event);
  if (!dot) return;
  event.preventDefault();
  goToRow(Number(dot.dataset.place));
});
// The dots are one stop for Tab, and the arrows move among them.
one("#map svg").addEventListener("keydown", (event) => {
  if (!(event.key in STEPS)) return;
  const next = mapDots.at((mapDots.indexOf(event.target) + STEPS[event.key]) % mapDots.length);
  event.preventDefault();
  event.target.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
});
