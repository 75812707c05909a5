from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from outvote.table.numbers import STRAY, find_decimal, parse_numbers
from outvote.table.text import as_levels
from outvote.table.times import find_date_order, parse_times


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\N{NARROW NO-BREAK SPACE}234,5", ",", 1234.5),
        ("1'234.5", ".", 1234.5),
        ("12,34,567", ".", 1234567),
        ("1.234", ",", 1234),
        ("1,234", ".", 1234),
        ("1,5", ".", 1.5),
        ("($1,200.00)", ".", -1200),
        ("-$5", ".", -5),
        ("5,50 \N{EURO SIGN}", ",", 5.5),
        ("\N{MINUS SIGN}3", ".", -3),
        ("\N{FULLWIDTH DIGIT FOUR}.5", ".", 4.5),
        (" 12% ", ".", 12),
        ("1,5E-3", ",", 0.0015),
        ("#N/A", ".", np.nan),
        ("NaN", ".", np.nan),
        (None, ".", np.nan),
        ("inf", ".", STRAY),
        ("1e999", ".", STRAY),
        ("1.2.3", ".", STRAY),
        ("#DIV/0!", ".", STRAY),
    ],
)
def test_numbers(text, decimal, value):
    assert_array_equal(parse_numbers(pl.Series([text], dtype=pl.String), decimal), [value])


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8), st.booleans())
def test_formatted_amounts_come_back(cents, german):
    texts = [f"{each / 100:,.2f}" for each in cents]
    column = pl.Series(
        [each.translate(str.maketrans(".,", ",.")) if german else each for each in texts]
    )
    assert_array_equal(parse_numbers(column, find_decimal([column], None)), np.divide(cents, 100))


def test_one_column_settles_the_decimal_mark_for_another():
    grouped = pl.Series("count", ["1.250", "980"])
    assert find_decimal([grouped, pl.Series(["0,5"])], None) == ","
    with pytest.raises(ValueError, match=r"column 'count' has '1.250'.*--decimal"):
        find_decimal([grouped], None)


@pytest.mark.parametrize(
    ("columns", "mark"),
    [
        ([["1.250", "0.125"]], "."),
        ([["1.250", "1.250.000"]], ","),
        ([["1.250", "2,5"], ["1.1", "1.2", "1.3"]], ","),  # version numbers do not outvote it
        ([["1.250"] * 9000, ["7"] * 8998 + ["7,5", "7"]], ","),
        ([["1,250", "980"]], "."),
        ([["1.250", "2.375"]], None),
        ([["1.583 kg", "980 kg"]], None),
        ([["1.250"], ["0,5"], ["1.1", "1.2"]], None),
    ],
)
def test_a_point_before_three_digits_is_settled_or_asked_about(columns, mark):
    columns = [pl.Series(cells) for cells in columns]
    if mark:
        assert find_decimal(columns, None) == mark
    else:
        with pytest.raises(ValueError, match="--decimal"):
            find_decimal(columns, None)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("3. März 2025", "2025-03-03"),
        ("Montag, 3. Mrz. 2025", "2025-03-03"),
        ("1er août 2025", "2025-08-01"),
        ("mardi 4 févr. 2025", "2025-02-04"),
        ("5 juil. 2025", "2025-07-05"),
        ("5 juin 2025", "2025-06-05"),
        ("7 de enero de 2025", "2025-01-07"),
        ("07-dic-25", "2025-12-07"),
        ("9 maggio 2025", "2025-05-09"),
        ("quinta-feira, 9 de outubro de 2025", "2025-10-09"),
        ("2 mei 2025", "2025-05-02"),
        ("2 września 2025", "2025-09-02"),
        ("Sept. 2, 2025", "2025-09-02"),
        ("Dezember 2025", "2025-12-01"),
        ("3. Mai 2025 um 14:30 Uhr", "2025-05-03T14:30"),
    ],
)
def test_month_names_in_european_languages(text, day):
    assert parse_times(pl.Series([text]), "mdy") == np.datetime64(day, "s").astype(float)


def test_other_words_make_no_date():
    cells = pl.Series(["5 jui 2025", "3 boxes 2025", "paid 3 May 2025", "mai", "de"])
    assert_array_equal(parse_times(cells, "dmy"), STRAY)


SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.000Z",
    "%Y-%m-%dT%H:%M:%S+02:00",
    "%Y/%m/%d %H:%M:%S",
    "%d.%m.%Y %H:%M:%S",
    "%d/%m/%y %I:%M:%S %p",
    "%d-%b-%Y %H:%M:%S",
    "%d-%b-%y %H:%M:%S",
    "%B %d, %Y, %I:%M:%S%p",
    "%a, %d %b %Y %H:%M:%S GMT",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(st.datetimes(datetime(1975, 1, 1), datetime(2060, 1, 1)))
def test_times_come_back(spelling, moment):
    seconds = (moment.replace(microsecond=0) - datetime(1970, 1, 1)).total_seconds()
    assert parse_times(pl.Series([moment.strftime(spelling)]), "dmy") == seconds


def test_times_by_hand():
    cells = pl.Series(["1970-01-02", "2nd January 1970", "9:30", "1970-02-30", "25:00", "n/a"])
    assert_array_equal(parse_times(cells, "dmy"), [86400, 86400, 34200, STRAY, STRAY, np.nan])


def test_the_order_of_day_and_month_is_found_or_asked_for():
    doubtful = pl.Series("due", ["01/02/2024", "03/04/2024"])
    assert find_date_order([doubtful, pl.Series(["12/31/2024"])], None) == "mdy"
    assert find_date_order([doubtful], "dmy") == "dmy"
    assert find_date_order([pl.Series(["2024-01-02"])], None) is None
    with pytest.raises(ValueError, match=r"column 'due' has '01/02/2024'.*--date-order"):
        find_date_order([doubtful], None)


def test_spellings_of_one_level_agree():
    levels = as_levels(pl.Series(["Yes", "TRUE ", "y", "007", "7.0", "7", "0", "N/A"]))
    assert levels.to_list() == ["true"] * 3 + ["7"] * 3 + ["0", None]
