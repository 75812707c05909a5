const collator = new Intl.Collator(undefined, { numeric: true });

/** Orders numbers before texts, and leaves blanks last in either direction. */
function compare(a, b, ascending) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return (ascending ? 1 : -1) * (typeof a === "number" ? a - b : collator.compare(a, b));
}

// Letters that Unicode does not take apart into a plain one and an accent.
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i" };

function folded(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "");
  return bare.replace(/[ßæœøłđı]/g, (letter) => PLAIN[letter]);
}

/** A test of whether a text holds every word of the query, whatever its case and accents. */
function matcher(query) {
  const words = folded(query).replace(/(^|\s)#\s*(?=\S*\d)/g, "$1").split(/\s+/);
  return (text) => {
    const plain = folded(text);
    return words.every((word) => plain.includes(word));
  };
}
