// What a search finds, and what it could not have found.

const MOST_NAMES_TOLD = 3;
const rowTexts = data.rows.map((row) => [row.reason, ...row.cells].join(" "));

/** "row 12" is that row alone. A bare 12 or #12 is that row, and any that holds those digits. */
function search(query) {
  const [, prefix, digits] = query.match(/^(row |image )?\s*#?\s*([\d,]+)$/i) ?? [];
  const number = digits ? Number(digits.replaceAll(",", "")) : null;
  const matches = prefix ? () => false : matcher(query);
  const places = [...data.rows.keys()].filter(
    (place) => data.rows[place].number === number || matches(rowTexts[place]),
  );
  const named = data.named.filter(([own, , name]) => own === number || matches(name));
  const found = `${counted(places.length, `listed ${data.noun}`)} found.`;
  const beyond = prefix ? !places.length && !named.length && absent(number) : reach(places.length);
  return { places, matches, text: [found, further(named), beyond].filter(Boolean).join(" ") };
}

function further(named) {
  if (!named.length) return "";
  const told = named.slice(0, MOST_NAMES_TOLD).map(([number, rank, name]) => {
    return `${data.noun} ${number} (${name && `${name}, `}rank ${spelled(rank)})`;
  });
  if (named.length > told.length) told.push(`and ${spelled(named.length - told.length)} more`);
  return `Flagged, but not listed on this page: ${told.join(", ")}.`;
}

function absent(number) {
  if (number < 1 || number > data.total) return `The input has no ${data.noun} ${number}.`;
  if (data.named.length === data.unlisted) return `That ${data.noun} was not flagged.`;
  return `That ${data.noun} is not on this page, and may be an outlier: see the output of -o.`;
}

function reach(found) {
  if (!data.unlisted) return found ? "" : "Every outlier is listed, and none of them matches.";
  const unnamed = data.unlisted - data.named.length;
  const how = unnamed ? `and ${spelled(unnamed)} of them not searched at all` : "";
  const parts = [`This page leaves out ${counted(data.unlisted, "outlier")}`];
  parts.push("searched only by name and number", how);
  return `${parts.filter(Boolean).join(", ")}. The output of -o has them all.`;
}
