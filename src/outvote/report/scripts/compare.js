const collator = new Intl.Collator(undefined, { numeric: true });

/** Orders numbers before texts, and leaves blanks last in either direction. */
function compare(a, b, ascending) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return (ascending ? 1 : -1) * (typeof a === "number" ? a - b : collator.compare(a, b));
}

/** A test of whether a text holds every word of the query. */
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/);
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}
