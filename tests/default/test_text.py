"""Spellings, patterns, dependencies and reports, in training rows and in new ones."""

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load_file

import outvote
from outvote.table.text import shapes

TOWNS = [
    "Birmingham",
    "Leeds",
    "Glasgow",
    "Sheffield",
    "Bradford",
    "Liverpool",
    "Bristol",
    "Cardiff",
]


def customers(rows, seed=0):
    rng = np.random.default_rng(seed)
    town = rng.integers(len(TOWNS), size=rows)
    names = [
        "".join(rng.choice(list("abcdefghiklmnoprstu"), rng.integers(7, 12))) for _ in range(rows)
    ]
    return pl.DataFrame(
        {
            "code": [f"KX-{each:07}" for each in rng.choice(10**7, rows, replace=False)],
            "name": [each.title() for each in names],
            "email": [f"{each}@{rng.choice(['example.com', 'example.org'])}" for each in names],
            "town": np.array(TOWNS)[town],
            "area": np.array([f"0{11 * (each + 3)}1" for each in range(len(TOWNS))])[town],
            "plan": rng.choice(["basic", "standard", "premium", "premium plus"], rows),
        }
    )


FAULTS = [
    ("plan", "standadr", "spelling", "standard"),
    ("plan", "premum", "spelling", "premium"),
    ("code", "KX1234567", "format", None),
    ("code", "KX-123456", "format", None),
    ("email", "someone.example.com", "format", None),
    ("email", "Sheffield", "format", None),
    ("name", "N/A?", "format", None),
    ("name", "Ren\u00c3\u00a9e", "encoding", "Ren\u00e9e"),
]


def spoilt(table):
    table = table.clone()
    for row, (column, value, _, _) in enumerate(FAULTS):
        table[row, column] = value
    return table


@pytest.mark.parametrize("rows", [300, 3000, 30_000])
@pytest.mark.parametrize("is_new", [False, True])
def test_each_fault_is_a_cell_with_its_expected_value(rows, is_new):
    if is_new:
        scan = outvote.score(outvote.scan(customers(rows)).model, spoilt(customers(100, 1)))
    else:
        scan = outvote.scan(spoilt(customers(rows)))
    assert scan.cells.select("column", "value", "kind", "expected").rows() == FAULTS


@pytest.mark.parametrize("share", [0.002, 0.03, 0.1])
def test_typos_in_any_share(share):
    right, rng = customers(4000), np.random.default_rng(1)
    rows, table = np.flatnonzero(rng.random(4000) < share), right.clone()
    for row in rows.tolist():
        town, place = right["town"][row], rng.integers(1, 5)
        table[row, "town"] = town[:place] + rng.choice(list("qxz")) + town[place + 1 :]
    cells = outvote.scan(table).cells
    assert cells["row"].to_list() == rows.tolist()
    assert cells["expected"].equals(right["town"][rows], check_names=False)


def test_a_wrong_area_is_blamed_and_mended_by_its_town():
    table = customers(1000)
    right, table[3, "area"] = table["area"][3], "0999"
    assert outvote.scan(table).cells.select("row", "column", "expected").rows() == [
        (3, "area", right)
    ]


@pytest.mark.parametrize(
    "counts",
    [
        {"SI1": 2600, "SI2": 1800, "VS1": 1600, "VS2": 2400, "VVS1": 700, "I1": 150},
        {"other": 2200, "SVI": 1000, "SVHC": 390, "STMW": 110, "SVHD": 40},
        {"Store 11": 900, "Store 12": 800, "Store 13": 20},
        {"Harlem North": 900, "Village South": 500, "Village North": 400, "Harlem South": 20},
        {"O'Brien": 20, "Smith-Jones": 20, "Nu\u00f1ez": 20, "Smith": 900, "Jones": 900},
    ],
)
def test_real_values_that_are_alike(counts):
    values = np.random.default_rng(2).permutation(np.repeat([*counts], [*counts.values()]))
    assert not outvote.scan(pl.DataFrame({"label": values})).findings


def test_a_near_miss_that_a_whole_group_shares_is_real():
    shop = np.arange(1000) % 50
    table = pl.DataFrame(
        {
            "shop": [f"s{chr(97 + s % 25)}{'xy'[s // 25]}" for s in shop],
            "city": np.where(shop, "Berlin", "Merlin"),
        }
    )
    assert not outvote.scan(table).findings


def test_sources_that_disagree_are_outvoted():
    rng, flights, sources = np.random.default_rng(3), 80, 12
    truth = rng.integers(1000, size=(2, flights)).repeat(sources, axis=1)
    error = np.tile(np.linspace(0.02, 0.6, sources), flights)
    reported = np.where(
        rng.random(truth.shape) < error, truth + rng.integers(1, 9, truth.shape), truth
    )
    table = {
        "source": np.tile([f"{chr(97 + each) * 3}" for each in range(sources)], flights),
        "flight": np.repeat(
            [f"{chr(97 + f % 20) * 2}{chr(97 + f // 20) * 2}" for f in range(flights)], sources
        ),
        "out": reported[0],
        "back": reported[1],
    }
    cells = outvote.scan(pl.DataFrame(table)).cells.filter(column="out")
    assert cells["row"].to_list() == np.flatnonzero(reported[0] != truth[0]).tolist()
    assert cells["expected"].cast(int).to_list() == truth[0][cells["row"]].tolist()


def test_a_model_holds_patterns_and_no_identifier(tmp_path):
    table = customers(500)
    outvote.scan(table, ids=["code"], save=tmp_path / "m")
    manifest = load_file(tmp_path / "m")["manifest"].tobytes().decode().lower()
    assert "a@a.a" in manifest
    assert "-9" not in manifest.replace("-9.", "").replace("e-9", "")
    assert not any(name.lower() in manifest for name in table["name"])
    later = outvote.score(tmp_path / "m", spoilt(table).drop("name"))
    assert set(later.cells["column"]) == {"plan", "email"}


def test_shapes_by_hand():
    found = shapes(pl.Series(["ab-1234", "jo.ng@mail.org"]))
    assert found["exact"].to_list() == ["aa-9999", "aa.aa@aaaa.aaa"]
    assert found["runs"].to_list() == ["a-9", "a.a@a.a"]
