"""Tables with an obvious right answer, each kind swept over sizes and shares."""

import numpy as np
import polars as pl
import pytest

import outvote

sizes = pytest.mark.parametrize("rows", [300, 1500, 12_000])


def scanned(planted=(), **columns):
    """The scan, once every planted row and hardly any other is flagged."""
    scan, planted = outvote.scan(pl.DataFrame(columns)), list(planted)
    assert scan.flags[planted].all(), scan
    assert np.delete(scan.flags, planted).sum() <= max(0.005 * len(scan.flags), 1), scan
    return scan


def expected(scan, row):
    return float(scan.cells.filter(row=row)["expected"].item())


def labels(codes):
    return np.array(
        [
            f"{chr(97 + code % 26)}{chr(97 + code // 26 % 26)}{'x' * (code // 676)}z"
            for code in codes
        ]
    )


@pytest.mark.parametrize("as_text", [True, False])
@pytest.mark.parametrize(
    ("groups", "size"), [(200, 3), (100, 4), (60, 5), (12, 40), (3, 300), (2000, 6)]
)
def test_a_wrong_level_in_groups_of_any_size(groups, size, as_text):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(groups), size)
    level = rng.uniform(2, 40, groups)
    level[0] = 8
    price = level[group] * rng.normal(1, 0.04, len(group))
    price[0] *= 3
    scan = scanned([0], family=labels(group) if as_text else 7 * group + 3, price=price.round(2))
    assert expected(scan, 0) == pytest.approx(8, rel=0.12)
    assert scan.findings[0].columns == ("price", "family")


@pytest.mark.parametrize(
    ("a", "b", "rows"), [(2, 2, 200), (4, 5, 600), (12, 10, 1500), (20, 30, 9000)]
)
def test_a_level_that_two_keys_set_together(a, b, rows):
    rng = np.random.default_rng(1)
    first, second = rng.integers(a, size=rows), rng.integers(b, size=rows)
    level = rng.permutation(np.linspace(150, 450, a * b)).reshape(a, b)[first, second]
    value = rng.normal(level, 3)
    value[0] = level[0] + (50 if level[0] < 300 else -50)
    scan = scanned([0], first=labels(first), second=labels(second), value=value.round(1))
    assert expected(scan, 0) == pytest.approx(level[0], abs=5)


@pytest.mark.parametrize(("groups", "size"), [(300, 4), (80, 10), (20, 10), (8, 200)])
def test_a_value_that_a_key_decides(groups, size):
    depot = np.arange(groups * size) % groups
    region = depot % 4
    region[0] = 2
    tonnes = np.random.default_rng(2).normal(9, 1, len(depot))
    scan = scanned([0], depot=labels(depot), region=labels(region), tonnes=tonnes)
    assert scan.cells.filter(row=0).select("column", "expected").rows() == [("region", "aaz")]


@sizes
@pytest.mark.parametrize("modes", [2, 4])
def test_a_value_in_a_gap(rows, modes):
    rng = np.random.default_rng(3)
    value = rng.normal(rng.choice([20, 50, 90, 140][:modes], rows), 1)
    value[0] = 35
    assert "few values lie between 2" in scanned([0], value=value).findings[0].text


@sizes
@pytest.mark.parametrize("share", [0.001, 0.02, 0.17, 0.4])
@pytest.mark.parametrize("filler", [-999, 9999.9])
def test_a_filler_in_any_share_is_one_finding(rows, share, filler):
    rng, count = np.random.default_rng(4), max(2, int(share * rows))
    air = np.r_[np.full(count, filler), rng.normal(15, 6, rows - count).round(1)]
    first = scanned(range(count), air=air, wind=rng.gamma(4, 1, rows).round(1)).findings[0]
    assert (first.kind, len(first.rows)) == ("filler", count)


@sizes
@pytest.mark.parametrize("share", [0.005, 0.03, 0.2])
@pytest.mark.parametrize("factor", [0.001, 100])
def test_a_wrong_unit_in_any_share(rows, share, factor):
    rng, count = np.random.default_rng(5), max(1, int(share * rows))
    right = rng.lognormal(7.4, 0.3, rows).round()
    scan = scanned(
        range(count), amount=np.r_[right[:count] * factor, right[count:]], z=rng.normal(size=rows)
    )
    assert expected(scan, 0) == pytest.approx(right[0], rel=0.01)


@pytest.mark.parametrize("rows", [1500, 12_000])
@pytest.mark.parametrize("share", [0.015, 0.03, 0.1, 0.5])
def test_a_standard_charge_in_any_share_is_ordinary(rows, share):
    rng = np.random.default_rng(6)
    fare, toll = rng.lognormal(2.3, 0.5, rows).round(1), 5.76 * (rng.random(rows) < share)
    scanned(fare=fare, toll=toll, total=fare + toll)


@sizes
@pytest.mark.parametrize("parts", [2, 8])
def test_a_broken_sum(rows, parts):
    terms = np.random.default_rng(7).gamma(3, 10, (parts, rows)).round(2)
    total = terms.sum(axis=0).round(2)
    total[0] += 7
    scan = scanned([0], total=total, **{f"part{index}": own for index, own in enumerate(terms)})
    assert scan.findings[0].kind == "relation"


@sizes
def test_a_broken_product_names_the_slip(rows):
    rng = np.random.default_rng(8)
    quantity, price = 1 + rng.poisson(1.2, rows), rng.lognormal(3, 0.6, rows).round(2)
    total = (quantity * price).round(2)
    right, total[0] = total[0], round(10 * total[0], 2)
    scan = scanned([0], quantity=quantity, price=price, total=total)
    assert expected(scan, 0) == pytest.approx(right)
    assert scan.findings[0].text.endswith("probably is 10 times too large")


@pytest.mark.parametrize("rows", [12, 60, 5000])
def test_a_wild_value_in_a_constant_column(rows):
    assert expected(scanned([rows], fee=[25] * rows + [10**9]), rows) == 25


@pytest.mark.parametrize("share", [0.05, 0.35, 0.8])
def test_a_detection_limit_is_a_reading(share):
    rng = np.random.default_rng(9)
    lead = np.where(rng.random(500) < share, "<0.5", rng.uniform(0.5, 6, 500).round(2).astype(str))
    lead[0] = "4000"
    scanned([0], lead=lead, ph=rng.normal(7, 0.3, 500).round(1))


def test_a_word_that_many_cells_hold_is_meant_and_a_rare_one_is_not():
    score = np.random.default_rng(10).integers(50, 100, 600).astype(str).astype(object)
    score[::7], score[1] = "withheld", "9x"
    assert scanned([1], score=score.tolist()).findings[0].kind == "stray"


def test_the_order_of_rows_changes_no_kind():
    price = np.random.default_rng(11).uniform(1e5, 6e5, 200).astype(int)
    for order in (price, np.sort(price)):
        model = outvote.scan(pl.DataFrame({"price": order})).model
        assert model.predict(pl.DataFrame({"price": [30_000_000, 270_000]})).tolist() == [-1, 1]


def test_a_number_is_a_key_by_how_it_repeats_and_not_by_its_name():
    rng = np.random.default_rng(12)
    table = {
        "minutes_on_phone": rng.integers(20, 400, 900),
        "merchant": rng.choice(rng.integers(10**12, size=80), 900),
        "departs": 100 * rng.integers(5, 23, 900) + rng.integers(60, size=900),
    }
    assert [each.kind for each in scanned(**table).model.columns_] == ["number", "category", "time"]


def test_a_column_that_a_sample_would_miss(monkeypatch):
    monkeypatch.setattr("outvote.checks.cells.training._CHECKED_CELLS", 1000)
    refund = np.full(60_000, np.nan)
    refund[[10, 20_000, 40_000, 55_000]] = 20, 35, 28, 1e9
    scan = scanned([55_000], amount=np.random.default_rng(13).normal(50, 5, 60_000), refund=refund)
    assert scan.scores.argmax() == 55_000
    assert "rows" not in " ".join(scan.cells["reason"]).replace("nearly all rows", "")


@pytest.mark.parametrize("years", [-10, 2, 10])
def test_a_far_date_is_odd_and_next_year_is_not(years):
    rng = np.random.default_rng(14)
    day = np.datetime64("2026-01-01") + rng.integers(31, size=800)
    day[0] += 365 * years
    model = scanned([0], day=day, amount=rng.normal(80, 9, 800)).model
    assert model.predict(pl.DataFrame({"day": day[1:5] + 400, "amount": [80] * 4})).min() == 1


def test_counts_in_reasons_are_the_whole_tables():
    amount = np.random.default_rng(15).normal(50, 5, 40_000)
    amount[:11] = np.nan
    assert "as in 11 of 40,000 rows" in scanned(range(11), amount=amount).cells["reason"][0]


def test_a_finding_totals_an_amount():
    amount = np.r_[9000, 12_000.5, np.random.default_rng(16).normal(50, 5, 900).round(2)]
    assert scanned([0, 1], amount=amount).findings[0].text.endswith("; 21,000.50 in all")


@pytest.mark.parametrize("rows", [50, 400, 3000])
def test_nothing_unusual_is_the_answer_on_most_gaussian_tables(rows):
    tables = (np.random.default_rng(seed).normal(size=(rows, 2 + seed)) for seed in range(12))
    assert sum(outvote.scan(X).headline.startswith("nothing unusual") for X in tables) >= 10


@sizes
def test_a_product_with_a_small_count_names_only_its_factors(rows):
    rng = np.random.default_rng(0)
    kind, count = rng.integers(4, size=rows), 1 + rng.poisson(0.8, rows)
    price = (10 * 3.0**kind * rng.lognormal(0, 0.3, rows)).round(2)
    total = (price * count).round(2)
    total[7] *= 10
    weight = (count * rng.lognormal(0, 0.2, rows)).round(2)
    scan = scanned([7], kind=labels(kind), count=count, price=price, total=total, weight=weight)
    assert set(scan.findings[0].columns) == {"total", "price", "count"}
    assert expected(scan, 7) == pytest.approx(price[7] * count[7], abs=0.011)


def test_copies_in_one_group_hide_nothing_in_another():
    rng = np.random.default_rng(0)
    kind = np.r_[rng.integers(4, size=3000), np.zeros(900, int)]
    amount = (10 * 3.0**kind * rng.lognormal(0, 0.3, 3900)).round(2)
    others = rng.normal(size=(3, 3900))
    amount[3000:], others[:, 3000:] = 10, 0
    odd = np.flatnonzero(kind == 1)[0]
    amount[odd] = 450
    scanned([odd], kind=labels(kind), amount=amount, a=others[0], b=others[1], c=others[2])
