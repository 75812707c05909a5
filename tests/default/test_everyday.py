"""What ordinary files hold that only looks wrong, each beside the error that it resembles."""

import numpy as np
import polars as pl
import pytest

import outvote
from outvote.cli.demo import orders
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Duration, Number
from outvote.table.table import Table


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


def test_a_hyphen_may_join_a_number_to_a_word():
    names = [f"{a} {b}" for a, b in zip(words(600), words(600, 1), strict=True)]
    names[:4] = "datsun 280-zx", "mazda rx-7", '6" b.l.t.', "joh4n smith"
    assert scan(name=names).cells["row"].to_list() == [3]


def test_numbers_of_several_lengths_may_be_shorter_still_but_no_longer():
    ids = np.random.default_rng(0).integers(100_000, 2_000_000, 700)
    ids[:3] = 95_719, 63_375, 13_454_352
    assert scan(id=ids).cells["row"].to_list() == [2]


@pytest.mark.parametrize(("rare", "is_slip"), [("mother", False), ("ohter", True)])
def test_a_recurring_word_with_another_first_letter_is_no_slip(rare, is_slip):
    kinds = np.repeat(["blood", "needle", "other", rare], [2000, 300, 70, 7])
    found = scan(kind=np.random.default_rng(0).permutation(kinds)).findings
    assert ("spelling" in {each.kind for each in found}) == is_slip


def test_rows_that_lack_the_same_cells_are_no_repeats():
    cells = np.random.default_rng(0).lognormal(3, 1, (300, 8)).round(1)
    cells[:6, 1:], cells[:6, 0], cells[7] = np.nan, [3, 3, 5, 5, 6, 6], cells[6]
    findings = outvote.scan(pl.DataFrame(cells).insert_column(0, pl.Series(words(300)))).findings
    assert [f.rows.tolist() for f in findings if f.kind == "duplicate"] == [[6, 7]]


def test_a_large_estimate_has_no_decimals():
    gdp = Number("gdp", decimals=1)
    assert (gdp.spell(3_517_366_502.04), gdp.spell(1502.04)) == ("3,517,366,502", "1502.0")


@pytest.mark.parametrize("spread", [0.3, 0.6])
def test_noise_that_multiplies_a_season_has_no_spikes(spread):
    hours = np.arange(2000)
    time = np.datetime64("2026-01-01", "ms") + hours * np.timedelta64(1, "h")
    usual, quiet = 50 * np.exp(np.sin(hours * np.pi / 12)), 0
    for seed in range(6):
        latency = usual * np.random.default_rng(seed).lognormal(0, spread, len(hours))
        quiet += not outvote.scan(pl.DataFrame({"time": time, "ms": latency})).findings
    latency[1002] = usual[1002] * np.exp(7.5 * spread)
    assert quiet >= 5 and outvote.scan(pl.DataFrame({"time": time, "ms": latency})).flags[1002]


@pytest.mark.parametrize(("name", "shape"), [("used", 20), ("odometer", 1)])
def test_a_meter_in_whole_numbers_is_no_running_number(name, shape):
    meter = np.random.default_rng(0).gamma(shape, 30 / shape, 2000).astype(int).cumsum()
    meter += np.arange(2000)
    meter[900] -= 5000
    day = np.datetime64("2020-01-01") + np.arange(2000)
    first = outvote.scan(pl.DataFrame({"day": day, name: meter})).findings[0]
    assert (first.kind, first.rows.tolist()) == ("backwards", [900])


@pytest.mark.parametrize(("stride", "kept"), [(1, 0.05), (1, 0.5), (10, 0.8), (10, 0.3)])
def test_running_numbers_may_skip(stride, kept):
    ticket = stride * np.flatnonzero(np.random.default_rng(0).random(30_000) < kept) + 1000
    assert scan(ticket=ticket).model.columns_[0].why == "a running number"


def test_an_accent_is_the_same_however_it_is_stored():
    whole, apart = "caf\N{LATIN SMALL LETTER E WITH ACUTE}", "cafe\N{COMBINING ACUTE ACCENT}"
    assert not scan(shop=[apart] + [whole, "bakery"] * 500).findings
    saved = Category("shop", [apart, "bakery"], [apart, "bakery"], np.array([9, 9, 0]))
    cells = pl.DataFrame({"shop": [apart, whole, apart.upper(), "bar"]})
    assert Table.of(cells).values(saved).tolist() == [0, 0, 0, 2]


@pytest.mark.parametrize("noise", ["lognormal", "exponential"])
def test_the_tail_of_a_table_far_larger_than_its_sample_is_ordinary(noise):
    X = getattr(np.random.default_rng(0), noise)(size=(300_000, 3))
    X[0] = 3 * X.max(axis=0)
    assert np.flatnonzero(outvote.Detector().fit(X).outlier_scores_ > 1).tolist() == [0]


def test_the_demo_finds_its_planted_faults_and_no_lone_large_order():
    findings = outvote.scan(orders(5000, "2026-03", 0)).findings
    assert findings[0].columns[0] == "total"
    blamed = ["carrier", "customer_age", "payment", "placed", "total", "weight_kg"]
    assert sorted((f.columns[0], len(f.rows)) for f in findings) == [(name, 2) for name in blamed]
