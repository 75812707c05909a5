"""What findings say is true, is said once, and leads with the errors."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import outvote
from outvote.table.kinds.number import Number
from outvote.wording.words import contrasted
from training.planter import decided_columns, plant
from training.simulated import simulate

VALUE = r"([^,;]+?)"
# Each sets two values against each other, which have to read differently.
CONTRASTS = [
    rf" is {VALUE}(?: on [^,;]+)?, where about {VALUE} was expected",
    rf" is {VALUE}; (?:about )?{VALUE} is (?:usual|most common)",
    rf" (?:is|has) {VALUE}, (?:probably|another name) for (?:the commoner )?{VALUE}$",
    rf" is {VALUE} \(usually {VALUE}\)",
    rf" is {VALUE}, but .* add up to {VALUE}$",
]


@pytest.mark.parametrize("seed", range(12))
def test_sentences_about_planted_errors_are_true(seed):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(simulate(rng, 500, 12).columns).fill_null("")
    table, _ = plant(table, decided_columns(table), rng)
    scan = outvote.scan(table, decimal=".", date_order="mdy")
    for text in [*map(str, scan.findings), *(each.text for row in scan.reasons for each in row)]:
        assert not re.search(r"\b(nan|None)\b|\b1 rows", text), text
        for first, second in (pair for each in CONTRASTS for pair in re.findall(each, text)):
            assert first != second, text
    for row, column, value, expected in scan.cells["row", "column", "value", "expected"].rows():
        assert value == table[row, column].strip() and expected != value
    for finding in scan.findings:
        stated = re.search(r" in ([\d,]+) rows(,|$)", finding.text)
        assert not stated or int(stated[1].replace(",", "")) <= len(finding.rows), finding.text
    severities = [each.severity for each in scan.findings]
    assert severities == sorted(severities)


@settings(derandomize=True)
@given(st.integers(-(10**7), 10**7), st.floats(1e-7, 1), st.integers(0, 5))
def test_an_estimate_never_reads_as_the_value(units, offset, decimals):
    number, value = Number("x", "", decimals), units / 10**decimals
    assert number.beside(value + offset, value) != number.spell(value, exact=True)


@settings(derandomize=True)
@given(
    st.sampled_from(["", "long " * 30]), st.text("ab \t", max_size=6), st.text("ab ", max_size=6)
)
def test_different_texts_read_differently(start, first, second):
    shown = contrasted(f"{start}x{first}x", f"{start}x{second}x")
    assert (shown[0] == shown[1]) == (first == second)


def test_one_row_of_zeros_is_one_finding():
    X = np.random.default_rng(0).normal(100, 3, (500, 9)).round(1)
    X[77] = 0
    (finding,) = outvote.scan(X).findings
    assert finding.rows.tolist() == [77] and len(finding.columns) == 9


def test_an_error_leads_what_is_only_unusual():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "town": rng.choice(["Sheffield", "Leeds"], 900),
            "plan": rng.choice(["basic", "plus"], 900),
        }
    )
    table[3, "town"], table[[5, 6], "plan"] = "Sheffeild", "enterprise"
    found = outvote.scan(table).summary()["findings"]
    assert [(each["kind"], each["severity"]) for each in found] == [
        ("spelling", "error"),
        ("rare", "unusual"),
    ]


def test_answering_every_optional_question_is_no_finding():
    rng = np.random.default_rng(0)
    reached = np.r_[9, rng.geometric(0.5, 399).clip(max=6)]
    answers = {f"q{i}": np.where(reached > i, rng.choice(["yes", "no"], 400), "") for i in range(6)}
    assert "combination" not in {each.kind for each in outvote.scan(pl.DataFrame(answers)).findings}


def test_a_list_with_dates_is_no_series():
    rng = np.random.default_rng(0)
    ages = rng.lognormal(3, 1.3, 4000).astype(int)
    table = {
        "genre": rng.choice([f"genre {each}" for each in "abcdefghij"], 4000),
        "updated": np.datetime64("2024-06-01") - ages,
        "reviews": rng.lognormal(8 - np.log1p(ages), 2).round(),
    }
    assert not any(each.trace for each in outvote.scan(pl.DataFrame(table)).findings)
