// The scan, and what all the other scripts use. Text reaches the page only as text nodes.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const data = JSON.parse(one("#data").textContent);
const columnPlaces = new Map(data.columns.map((name, place) => [name, place]));
const cellOf = (row, name) => row.cells[columnPlaces.get(name)];

const spelled = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${spelled(count)} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** Handles clicks on whatever matches, now or later. */
function onClick(selector, handle) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (!target) return;
    event.preventDefault();
    handle(target);
  });
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** By the copy event, since a notebook's frame is refused the clipboard's own interface. */
function copy(text, button) {
  const put = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
    event.stopPropagation();
  };
  window.addEventListener("copy", put, true);
  button.dataset.outcome = document.execCommand("copy") ? "copied" : "refused";
  window.removeEventListener("copy", put, true);
  setTimeout(() => delete button.dataset.outcome, 2000);
}

document.body.classList.add("scripted");
