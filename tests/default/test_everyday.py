"""What ordinary files hold that only looks wrong, each beside the error that it resembles."""

import numpy as np
import polars as pl
import pytest

import outvote
from outvote.table.kinds.number import Duration, Number


def scan(**columns):
    rows = len(next(iter(columns.values())))
    return outvote.scan(pl.DataFrame(columns | {"z": np.random.default_rng(9).normal(size=rows)}))


def words(count, seed=0, length=8):
    letters = np.random.default_rng(seed).choice(list("abcdefghiklmnoprstu"), (count, length))
    return np.array(["".join(each) for each in letters])


@pytest.mark.parametrize("rows", [400, 3000, 20_000])
def test_zero_is_ordinary_where_values_run_down_to_it(rows):
    rng = np.random.default_rng(0)
    years, sizes = rng.gamma(2.2, 5, rows).round(), rng.exponential(50, rows).round(3)
    sizes[0] = 0
    assert (years == 0).any() and not scan(years=years, size=sizes).flagged


@pytest.mark.parametrize("rows", [400, 3000, 20_000])
def test_zero_is_wrong_where_values_keep_away_from_it(rows):
    price = np.random.default_rng(0).lognormal(4, 0.6, rows).round(2)
    price[0] = 0
    assert np.flatnonzero(scan(price=price).flags).tolist() == [0]


@pytest.mark.parametrize("form", ["{0}-{1}", "{0}/{2:02}", "{0}-{2:02}"])
def test_seasons_are_labels_and_no_dates(form):
    seasons = [form.format(year, year + 1, (year + 1) % 100) for year in range(2004, 2013)]
    result = scan(season=np.random.default_rng(0).choice(seasons, 900))
    assert result.model.columns_[0].kind == "category" and not result.flagged


@pytest.mark.parametrize(("band", "kind"), [("5+", "number"), ("5 or more", "category")])
def test_a_band_that_many_rows_share_is_no_stray(band, kind):
    result = scan(hours=np.random.default_rng(0).choice(["0", "1", "2", "3", "4", band], 2000))
    assert result.model.columns_[0].kind == kind and not result.flagged


def test_a_rare_word_with_a_digit_is_still_a_stray():
    hours = np.random.default_rng(0).choice(list("01234"), 2000).astype(object)
    hours[:2] = "2x"
    assert scan(hours=hours.tolist()).cells.select("row", "kind").rows() == [
        (0, "stray"),
        (1, "stray"),
    ]


def test_titles_may_hold_numbers_and_punctuation_but_no_debris():
    titles = [f"{a} {b}" for a, b in zip(words(1500), words(1500, 1), strict=True)]
    titles[:5] = "Sm1th Street", "Ren\u00c3\u00a9e Street", "???", "a@b.org", "12345"
    titles[5:9] = "7th Heaven", "Help! It Rains", "Route 66", "Congo [Republic]"
    titles[9:12] = "3D Artist", "Arran\N{EN DASH}Elderslie", "rif_a_al_hoda"
    assert np.flatnonzero(scan(title=titles).flags).tolist() == [0, 1, 2, 3, 4]


def test_one_short_code_among_many_is_no_slip_for_another():
    codes = words(60, length=3)[np.random.default_rng(0).zipf(1.6, 8000) % 60]
    codes[:3] = codes[np.flatnonzero(codes == words(60, length=3)[1])[0]][:2] + "q"
    assert "spelling" not in {each.kind for each in scan(country=codes).findings}


def test_a_near_miss_among_many_rare_names_may_be_a_name():
    names = [*np.repeat(words(150), np.tile([12, 57], 75)), *["iceland"] * 57, *["ireland"] * 12]
    assert not scan(country=names).flagged
    assert scan(country=[*names, "icelnad"]).cells["expected"].to_list() == ["iceland"]


def test_a_rare_blank_among_labels_is_called_a_blank():
    sex = [None, None, *np.random.default_rng(0).choice(["f", "m"], 3000)]
    assert [(f.kind, f.text) for f in scan(sex=sex).findings] == [
        ("blank", "sex is blank in 2 rows")
    ]


def test_values_that_a_key_decides_are_not_judged_where_it_occurs_once():
    rng = np.random.default_rng(0)
    area = np.r_[np.arange(150), np.repeat(np.arange(150, 250), 3)]
    income = rng.normal(size=250)
    own = {name: (income + rng.normal(0, 0.4, 250))[area].round(4) for name in "abc"}
    assert scan(area=words(250)[area], **own).flagged <= 2


@pytest.mark.parametrize(
    ("name", "is_amount"),
    [
        *((name, True) for name in ["late_fee", "unitCost", "FARE", "Gesamtbetrag", "sales2025"]),
        *((name, False) for name in ["lifeExp", "welfare", "discharge", "neurons", "feet"]),
    ],
)
def test_only_an_amount_is_added_up(name, is_amount):
    assert Number(name).is_amount == is_amount


def test_a_whole_duration_has_no_decimals():
    assert [Duration("").spell(days * 86400) for days in (165, 2.5)] == ["165 days", "2.5 days"]
