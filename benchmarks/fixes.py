"""Fixes of errors planted in real tables, and how often proposed rules break on other rows.

Run it from the repository's root, as `PYTHONPATH=. python benchmarks/fixes.py [--tables N]`.
"""

import argparse
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
from common import header, row
from planted import draws

import outvote

SPELLING = {"decimal": ".", "date_order": "mdy"}


def plain(text):
    """So that 1.50 is 1.5, and letter case and spaces make no difference."""
    try:
        return float(text)
    except ValueError:
        return text.casefold().split()


def changes(table):
    fixes = outvote.scan(table, **SPELLING).fixes.drop_nulls("column").fill_null("")
    lines = fixes["row", "column", "value", "new"].rows()
    return {(at, name): plain(new) for at, name, old, new in lines if plain(new) != plain(old)}


def judge_fixes(tables):
    """Planted cells restored and harmful changes, in per cent; untouched cells in 10,000."""
    restored, harmful, untouched = [], [], []
    for (clean, _), (dirty, planted), _ in tables:
        made, anyway = changes(dirty), changes(clean)
        right = {cell for cell, new in made.items() if new == plain(clean[cell])}
        untouched.append(100 * len(anyway) / clean.height / clean.width)
        restored += [len(right & {*planted}) / len(planted)] if planted else []
        harmful += [
            cell not in planted or (cell not in right and bool(new != []))
            for cell, new in made.items()
            if cell not in anyway
        ]
    return [100 * float(np.mean(each)) for each in (restored, harmful, untouched)]


def judge_rules(tables):
    """In per cent: second halves that break a rule from the first half, and their rows that do."""
    shares = []
    with tempfile.TemporaryDirectory() as folder:
        for (clean, _), *_ in tables:
            half, path = len(clean) // 2, Path(folder, "rules.toml")
            model = outvote.scan(clean[:half], propose_rules=path, **SPELLING).model
            found = outvote.score(model, clean[half:], rules=path, **SPELLING).findings
            rows = {at for each in found if each.kind == "rule" for at in each.rows}
            shares.append(len(rows) / (len(clean) - half))
    return 100 * float(np.mean(np.array(shares) > 0)), 100 * float(np.median(shares))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int)
    tables = [*islice(draws(), parser.parse_args().tables)]
    header("Restored", "Harmful", "Changed in 10,000 untouched cells")
    row(*judge_fixes(tables))
    header("Halves that break a proposed rule", "Their rows that do, at the median")
    row(*judge_rules(tables))
