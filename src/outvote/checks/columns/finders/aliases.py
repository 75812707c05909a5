"""Several labels for one thing: US, U.S. and United States; LTD and LIMITED."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

import polars as pl

from outvote.checks.columns.fault import Fault, replacing
from outvote.checks.columns.parsed import MOST_PAIRED, Parsed
from outvote.checks.columns.standards import code_lists
from outvote.stats.testing import FALSE_SHARE
from outvote.table.text import as_levels

_MOST_LEVELS, _FEW_LEVELS = 5000, 24
_SHORT = """ltd limited, inc incorporated, corp corporation, co company, bros brothers,
assn association, assoc association, dept department, univ university, intl international,
natl national, govt government, mfg manufacturing, mgmt management, mgr manager, asst assistant,
svc service, svcs services, ctr center, hosp hospital, st street, rd road, ave avenue, av avenue,
blvd boulevard, dr drive, ln lane, hwy highway, pkwy parkway, mt mount, ft fort, saint street,
& and"""  # St stands for two words, so those have to count as one
_LONG = dict(each.split() for each in _SHORT.split(","))
# Marks are left out, but for those that tell values apart: 1.5, A+, B-, C#, <5.
_TOKEN = re.compile(
    r"[^\W_]+|(?<=\d)[^\w\s]+(?=\s*\d)|(?<!\w)[-.](?=\d)|-$|[&+#<>=%*$\u00a3\u20ac]"
)
_MINOR_WORDS = {"of", "for", "and", "the", "de", "in"}
_INITIALS = 12  # equally likely letters, that would agree as often as words' first ones do


def find(sample: Parsed) -> Iterator[Fault]:
    for name in filter(sample.is_text, sample.with_role("label")):
        if not 1 < len(counts := sample.counts(name)) <= _MOST_LEVELS:
            continue
        keys = {text: _key(text) for text in counts if any(map(str.isalpha, text))}
        same = _by_standard(keys, counts) or _by_start(keys) or _by_initials(sample, name, keys)
        groups = defaultdict(list)
        for text, key in keys.items():
            groups[same.get(key, key)].append(text)
        if right := _commonest_names([*groups.values()], counts):
            yield Fault("alias", (name,), replacing(name, right), "column")


def _words(text: str) -> list[str]:
    plain = text.casefold()
    if not plain.isascii():  # accents come off Latin letters only
        plain = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", plain))
        if any(map(unicodedata.combining, plain)) or not re.search("[a-z]", plain):
            return plain.split()
    words = _TOKEN.findall(plain)
    return [_LONG.get(each, each) for each in words] if words[1:] else words


def _key(text: str) -> str:
    """What is left of a name without its case, accents, marks, spaces and usual abbreviations."""
    return "".join(f"{each} " if each[-1].isdigit() else each for each in _words(text)).strip()


@cache
def _standards() -> list[dict[str, str]]:
    return [{_key(name): f"<{code}>" for name, code in each.items()} for each in code_lists()]


def _by_standard(keys: dict[str, str], counts: dict[str, int]) -> dict[str, str]:
    """For each key, its code in the standard that most of the column is in, if there is one."""
    lengths = {len(key) for key in keys.values()}
    if len(lengths) < 2 or not any(text.isupper() and 1 < len(keys[text]) < 4 for text in keys):
        return {}
    covered = [sum(counts[t] for t, key in keys.items() if key in each) for each in _standards()]
    best = _standards()[covered.index(max(covered))]
    codes = {key: best[key] for key in keys.values() if key in best}
    # Nearly any three letters are some language's, so it takes a name to show the standard.
    is_shown = max(map(len, codes), default=0) > 3 or "usa" in codes
    return codes if is_shown and 2 * max(covered) > sum(counts.values()) else {}


def _by_start(keys: dict[str, str]) -> dict[str, str]:
    """M and F beside Male and Female: every short label is the start of just one long one."""
    if len(distinct := {*keys.values()}) > _FEW_LEVELS:
        return {}
    words = {keys[text] for text in keys if text.isalpha() and len(text) > 3}
    starts = {k: [w for w in words if w.startswith(k)] for k in distinct if len(k) <= 3}
    found = {short: longer[0] for short, longer in starts.items() if len(longer) == 1}
    return found if len(found) > 1 and len(found) >= len(starts) - 1 else {}


def _by_initials(sample: Parsed, name: str, keys: dict[str, str]) -> dict[str, str]:
    """Acronyms that chance would hardly match, or whose rows have something rare in common."""
    acronyms = {
        keys[text]: text
        for text in reversed(keys)
        if 2 < len(keys[text]) < 8 and " " not in text and sum(map(str.isupper, text)) > 2
    }
    phrases = defaultdict(list)
    for text in keys if acronyms else ():
        if len(words := _words(text)) > 2:
            major = [each for each in words if each not in _MINOR_WORDS]
            for each in {"".join(word[0] for word in some) for some in (words, major)}:
                phrases[each].append(text)
    found = {}
    for key in sorted(acronyms.keys() & phrases.keys()):
        by_chance = len(acronyms) * len(phrases) / _INITIALS ** len(key)
        is_plain = by_chance < FALSE_SHARE and len({keys[each] for each in phrases[key]}) == 1
        for phrase in phrases[key]:
            if is_plain or _share_context(sample, name, acronyms[key], phrase):
                found[key] = keys[phrase]
                break
    return found


def _share_context(sample: Parsed, name: str, *texts: str) -> bool:
    """Whether another column has a value that goes with both texts, and mostly with them."""
    rows = [sample.where(name, [each]) for each in texts]
    for other in [each for each in sample.with_role("label") if each != name][:MOST_PAIRED]:
        first, second = (Counter(sample.text(other)[each].drop_nulls()) for each in rows)
        counts = sample.counts(other)
        if any(3 * (first[each] + second[each]) > counts[each] for each in first & second):
            return True
    return False


def _commonest_names(groups: list[list[str]], counts: dict[str, int]) -> dict[str, str]:
    """For each other name in a group, the commonest. Letter case makes no other name."""
    if not (texts := [text for group in groups if group[1:] for text in group]):
        return {}
    levels = dict(zip(texts, as_levels(pl.Series(texts)), strict=True))
    right: dict[str, str] = {}
    for group in (each for each in groups if each[1:]):
        rows = Counter[str]()
        for text in group:
            rows[levels[text]] += counts[text]
        best = max(group, key=lambda text: rows[levels[text]])
        right |= {text: best for text in group if levels[text] != levels[best]}
    return right
