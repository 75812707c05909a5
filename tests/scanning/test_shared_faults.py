"""Faults that many rows of a column share, each beside the ordinary thing that it resembles."""

import numpy as np
import pandas as pd
import pytest

import outvote
from outvote.io import streams, tables

N = 600
SOME, MANY = np.arange(5, N, 100), np.arange(3, N, 9)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    return pd.DataFrame(
        {
            "plan": rng.choice(["basic", "plus", "family"], N),
            "amount": rng.lognormal(4, 0.5, N).round(2),
        }
    )


def only(table, kind, **options):
    (finding,) = outvote.scan(table, **options).findings
    assert (finding.kind, finding.severity) == (kind, "error"), finding.text
    return finding


def kinds(table):
    return {each.kind for each in outvote.scan(table).findings}


def put(column, rows, values):
    column = np.array(column, object)
    column[rows] = values
    return [*map(str, column)]


@pytest.mark.parametrize(
    ("usual", "filler"),
    [
        (lambda rng: rng.integers(1950, 2020, N), "0"),
        (lambda rng: rng.integers(1960, 2020, N), "1900"),
        (lambda rng: rng.poisson(30, N), "-1"),
        (lambda rng: np.datetime64("2020-01-01") + rng.integers(900, size=N), "1900-01-01"),
    ],
)
def test_a_placeholder_in_many_rows_is_one_finding(table, rng, usual, filler):
    scan = outvote.scan(table.assign(known=put(usual(rng), MANY, filler)))
    (finding,) = scan.findings
    assert finding.text == f"known is {filler}, which looks like a filler, in {len(MANY)} rows"
    assert finding.rows.tolist() == scan.cells["row"].to_list() == MANY.tolist()


def test_coordinates_of_zero_are_one_finding_about_both(table, rng):
    places = rng.normal([51, -3], 0.3, (N, 2)).round(5)
    places[MANY] = 0
    finding = only(table.assign(north=places[:, 0], east=places[:, 1]), "filler")
    assert {*finding.columns} == {"north", "east"}


def test_none_at_all_is_no_placeholder(table, rng):
    discount = np.where(rng.random(N) < 0.3, 0, rng.lognormal(1, 0.8, N).round(2))
    fee = np.where(table.plan == "basic", 0, rng.normal(30, 2, N).round(2))
    assert kinds(table.assign(discount=discount, fee=fee)) == set()


@pytest.mark.parametrize(
    ("usual", "other", "words"),
    [("\u00a3{}", "{}$", "$ instead of \u00a3"), ("{} kg", "{} lbs", "lb instead of kg")],
)
def test_another_unit_is_named(table, usual, other, words):
    cells = put([*map(usual.format, table.amount)], MANY, [*map(other.format, table.amount[MANY])])
    finding = only(table.assign(amount=cells), "unit")
    assert words in finding.text and finding.rows.tolist() == MANY.tolist()


def test_sizes_of_packs_are_labels(table, rng):
    assert kinds(table.assign(size=rng.choice(["330 ml", "500 ml", "1 l"], N))) == set()


def test_a_third_of_a_small_table_in_another_unit(rng):
    levels = rng.lognormal(6.5, 0.4, 36).round()
    scan = outvote.scan(pd.DataFrame({"level": np.r_[levels[:12] / 1000, levels[12:]]}))
    assert scan.cells["expected"].cast(float).to_list() == levels[:12].tolist()


def test_a_letter_after_a_number_multiplies_it(table):
    sizes = [f"{each:.0f}M" if each > 40 else f"{each * 20:.0f}k" for each in table.amount]
    model = outvote.Detector().fit(table.assign(size=sizes))
    rows = model.read(table[:3].assign(size=["19M", "965k", "1.5 bn"]))
    assert rows.values(model.schema_.numbers[1]).tolist() == [19e6, 965e3, 1.5e9]


def test_cells_that_changed_places_each_get_the_other(table, rng):
    places = rng.normal([39, -84], 0.1, (N, 2)).round(4)
    right, places[SOME] = places[SOME], places[SOME, ::-1]
    scan = outvote.scan(table.assign(north=places[:, 0], east=places[:, 1]))
    assert [each.kind for each in scan.findings] == ["swap"]
    expected = scan.cells.sort("row", "column")["expected"].cast(float).to_list()
    assert expected == right[:, ::-1].ravel().tolist()


def test_labels_that_changed_places(table, rng):
    towns = rng.choice(["Leeds", "York", "Bath", "Hull"], N)
    jobs = rng.choice(["nurse", "clerk", "cook", "driver"], N)
    swapped = table.assign(town=put(towns, SOME, jobs[SOME]), job=put(jobs, SOME, towns[SOME]))
    assert only(swapped, "swap").rows.tolist() == SOME.tolist()


@pytest.mark.parametrize(("step", "side"), [(-1, "left"), (1, "right")])
def test_shifted_rows_are_one_finding(table, rng, step, side):
    days = np.datetime64("2024-01-01") + rng.integers(300, size=N)
    towns, ages = rng.choice(["Leeds", "York", "Bath"], N), rng.integers(20, 70, N)
    table = table.assign(day=days.astype(str), town=towns, age=ages).astype(str)
    table.iloc[SOME] = table.iloc[SOME].shift(step, axis=1).fillna("").to_numpy()
    finding = only(table, "displaced")
    assert side in finding.text and finding.rows.tolist() == SOME.tolist()


@pytest.mark.parametrize(
    ("usual", "others"),
    [
        (["US", "FR", "DE"], ["U.S.", "United States", "USA"]),
        (["EN", "ES", "PT"], ["English"]),
        (["TX", "AR", "AZ"], ["Texas"]),
        (["Acme Limited", "Bolt Limited", "Crane Partners"], ["ACME LTD", "Acme Ltd."]),
        (["Oxford University Press", "Elsevier", "Wiley"], ["OUP"]),
    ],
)
def test_other_names_are_listed_beside_the_commonest(table, rng, usual, others):
    names = put(rng.choice(usual, N), MANY, rng.choice(others, len(MANY)))
    scan = outvote.scan(table.assign(name=names))
    (finding,) = (each for each in scan.findings if each.kind == "alias")
    assert f" for {usual[0]}" in finding.text
    assert sorted({row for each in scan.findings for row in each.rows}) == MANY.tolist()


@pytest.mark.parametrize(
    "labels",
    [
        ["A+", "A-", "A", "B+", "B-"],
        ["C", "C++", "C#", "Go"],
        ["1.5 GB", "15 GB", "1-5 GB"],
        ["Austria", "Australia", "Niger", "Nigeria"],
        ["ES", "EN", "en", "FR"],
        ["\u30cf\u30f3", "\u30d1\u30f3", "\u30d0\u30f3"],
        ["\u0915\u093e\u092e", "\u0915\u092e", "\u0915\u0941\u092e"],
    ],
)
def test_labels_that_look_alike_are_different_things(table, rng, labels):
    assert kinds(table.assign(name=rng.choice(labels, N))) == set()


def test_lost_zeros_are_listed_and_not_flagged(table, rng):
    codes = rng.choice(rng.integers(1000, 99_999, 60), N)
    scan = outvote.scan(table.assign(zip_code=codes))
    (finding,) = (each for each in scan.findings if each.kind == "zeros")
    assert finding.rows.tolist() == np.flatnonzero(codes < 10_000).tolist()
    assert "zeros" not in kinds(table.assign(customer_id=codes))


def test_identifiers_in_scientific_notation(table, rng):
    numbers = rng.integers(10**12, 10**13, N)
    cells = put(numbers, MANY, [f"{each:.5E}" for each in numbers[MANY]])
    assert only(table.assign(barcode=cells), "scientific").rows.tolist() == MANY.tolist()


def test_names_that_became_dates(table):
    genes = put([f"GENE{index}" for index in range(N)], SOME[:2], ["2-Sep", "1-Mar"])
    assert only(table.assign(gene=genes), "dated").rows.tolist() == SOME[:2].tolist()


def test_text_in_the_wrong_encoding_is_mended(table, rng):
    right = ["M\u00fcller", "O\u2019Neil", "\u0141\u00f3d\u017a"]
    garbled = [each.encode().decode("latin-1" if "\u0141" in each else "cp1252") for each in right]
    names = put(rng.choice(["Smith", "S\u00c3O JO\u00c3O", "Jones"], N), SOME[:3], garbled)
    assert outvote.scan(table.assign(name=names)).cells["expected"].to_list() == right


def prices(rng, count=N):
    paths = 40 * np.exp(rng.normal(0, 0.004, (count, 30)).cumsum(axis=1))
    return pd.DataFrame({"open": paths[:, 0], "low": paths.min(axis=1)}).round(2)


def test_a_saved_model_holds_one_new_row_to_an_order(rng, tmp_path):
    assert not outvote.scan(prices(rng), save=tmp_path / "model").findings
    scan = outvote.score(tmp_path / "model", pd.DataFrame({"open": [39.9], "low": [39.95]}))
    assert [each.text for each in scan.findings] == [
        "low is 39.95 and open is 39.9; it is hardly ever more than open"
    ]


def test_a_smaller_scale_is_no_bound(table, rng):
    assert "order" not in kinds(table.assign(tip=rng.lognormal(2.2, 0.5, N).round(2)))


def test_a_sum_that_is_off_by_one_in_millions(rng):
    table = pd.DataFrame(rng.integers(10**7, size=(N, 3)), columns=["north", "south", "west"])
    table["all"] = table.sum(axis=1) + np.isin(np.arange(N), SOME)
    scan = outvote.scan(table)
    assert np.flatnonzero(scan.flags).tolist() == SOME.tolist() and len(scan.findings) == 1


def test_rounded_parts_need_not_add_up_exactly(rng):
    parts = rng.lognormal(3, 0.5, (N, 3))
    assert kinds(pd.DataFrame(np.c_[parts, parts.sum(axis=1)].round(2), columns=[*"abcd"])) == set()


def test_a_weekday_that_is_not_its_dates(table, rng):
    days = pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.permutation(3000)[:N], "D")
    weekdays = put(days.day_name(), SOME, (days[SOME] + pd.Timedelta(days=2)).day_name())
    scan = outvote.scan(table.assign(day=days, weekday=weekdays))
    assert np.flatnonzero(scan.flags).tolist() == SOME.tolist()
    assert scan.findings[0].text.startswith("weekday ")


def test_holes_in_a_run_are_named(table):
    numbers = np.delete(np.arange(1000, 1000 + N + 5), [100, 101, 102, 103, 400])
    scan = outvote.scan(table.assign(invoice=[f"A-{each}" for each in numbers]))
    assert [each.text for each in scan.findings] == [
        "invoice is an unbroken run of numbers, but for A-1100 to A-1103 and A-1400"
    ]
    assert not scan.flagged and kinds(table.assign(invoice=np.arange(N) * 7 // 3)) == set()


def test_a_misspelt_word_needs_no_twin(table, rng):
    words = "broken leaking kitchen window ceiling heater missing outside door light".split()  # noqa: SIM905
    notes = [" ".join(rng.choice(words, 5)) for _ in range(N)]
    notes[7], notes[8] = "Refrigerater and Governement letter", "ask Okonkwo about the aluminium"
    cells = outvote.scan(table.assign(note=notes)).cells
    assert cells["row", "expected"].rows() == [(7, "Refrigerator and Government letter")]


def test_words_of_another_language_are_not_corrected(table, rng):
    words = "fenster kaputt heizung keller leitung dokument kontrolle adresse maschine".split()  # noqa: SIM905
    notes = [" ".join(rng.choice(words, 5)) for _ in range(N)]
    notes[7] = "fenster direktor kontrolle keller heizung"
    assert kinds(table.assign(note=notes)) == set()


def test_parts_give_the_findings_of_the_whole(table, rng, tmp_path, monkeypatch):
    table["built"] = put(rng.integers(1950, 2020, N), MANY, 0)
    table["number"] = np.delete(np.arange(N + 3), [500, 501, 502])
    table.to_csv(path := tmp_path / "table.csv", index=False)
    whole = outvote.scan(path)
    monkeypatch.setattr(tables, "_MEMORY_CELLS", 900)
    monkeypatch.setattr(tables, "_LEAST_SAMPLE", 400)
    monkeypatch.setattr(streams, "_BLOCK", 2**12)
    parts = outvote.scan(path)
    assert "uniform sample" in " ".join(parts.notes)
    assert [(f.text, [*f.rows]) for f in parts.findings] == [
        (f.text, [*f.rows]) for f in whole.findings
    ]


def test_codes_are_not_quantities(table, rng):
    codes = [f"{each}{'0AB'[each % 7 // 6]}0" for each in rng.integers(1000, 1200, N)]
    areas = {
        "sector": codes,
        "District": rng.integers(1, 27, N),
        "GEOID10": rng.integers(10**9, size=N),
    }
    roles = [each.role for each in outvote.scan(table.assign(**areas)).model.columns_]
    assert roles[2:] == ["code", "code", "key"]


def test_one_filler_in_several_columns_is_one_finding(table, rng):
    counts = {name: put(rng.poisson(30, N), MANY + shift, -1) for shift, name in enumerate("abc")}
    finding = only(table.assign(**counts), "filler")
    assert len(finding.rows) == 3 * len(MANY) and finding.text.endswith(" have it too")
