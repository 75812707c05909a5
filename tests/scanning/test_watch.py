"""Batches that are judged by the earlier ones."""

import json
import shutil
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import outvote
from outvote.checks.batches import history as kept
from outvote.checks.batches.deliveries import find_missed
from outvote.checks.batches.history import MEMORY, Batches
from outvote.checks.batches.measures import LEVEL, ROWS, SPREAD, Batch, Measure
from outvote.checks.batches.watched import find_changes
from outvote.cli.main import app

C, FIRST, DAYS, DAY = pl.col, date(2026, 3, 2), 16, 86400.0


def day(index):
    return FIRST + timedelta(index)


def orders(index):
    """Invoice numbers are new each day, weekends are quieter, and the total grows."""
    rng = np.random.default_rng(index)
    rows = rng.poisson(400 if day(index).weekday() < 5 else 320)
    return pl.DataFrame(
        {
            "invoice": [f"R{1000 * index + each:06}" for each in range(rows)],
            "placed": np.datetime64(day(index), "ms") + rng.integers(86400, size=rows) * 1000,
            "shop": rng.choice(["north", "south", "east", "west"], rows),
            "amount": rng.lognormal(3, 0.4, rows).round(2),
            "to_date": (rng.uniform(900, 1100, rows) * 1.02**index).round(),
        }
    )


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    path = tmp_path_factory.mktemp("watch") / "orders.outvote"
    return path, [outvote.watch(path, orders(index), at=day(index)) for index in range(DAYS)]


@pytest.fixture
def history(learnt, tmp_path):
    return shutil.copy(learnt[0], tmp_path / "orders.outvote")


def batches(history):
    return outvote.load(history).memory_[MEMORY]


def failing(scan):
    return [each for each in scan.findings if each.fails]


def test_healthy_days_pass_and_say_that_it_is_learning(learnt):
    path, scans = learnt
    assert all(each.passed and "still learning" in " ".join(each.notes) for each in scans)
    assert len(batches(path)) == DAYS


IS_WEST = C("shop") == "west"
INCIDENTS = {
    "batch:volume": lambda t: t[::3],
    "batch:repeated": lambda t: orders(DAYS - 1).reverse(),
    "batch:schema:shop": lambda t: t.rename({"shop": "store"}),
    "batch:schema:note": lambda t: t.with_columns(note=pl.lit("x")),
    "batch:stale:placed": lambda t: t.with_columns(C("placed").dt.offset_by("-1y")),
    "batch:scale:amount": lambda t: t.with_columns(C("amount") * 100),
    "batch:words:amount": lambda t: t.with_columns(amount=pl.lit("#REF!")),
    "batch:blanks:invoice:west": lambda t: t.with_columns(
        invoice=pl.when(~IS_WEST).then("invoice")
    ),
    "batch:constant:invoice": lambda t: t.with_columns(invoice=pl.lit("R1")),
    "batch:vanished:shop:west": lambda t: t.filter(~IS_WEST | (pl.int_range(len(t)) % 10 == 0)),
    "batch:renamed:shop:west": lambda t: t.with_columns(C("shop").replace("west", "W-1")),
    "batch:swap:amount:to_date": lambda t: t.rename({"amount": "to_date", "to_date": "amount"}),
}


@pytest.mark.parametrize("name", INCIDENTS)
def test_an_incident_leads_and_teaches_nothing(history, name):
    before = batches(history)
    scan = outvote.watch(history, INCIDENTS[name](orders(DAYS)), at=day(DAYS))
    assert name in [each.id for each in failing(scan)][:2], failing(scan)
    assert np.array_equal(batches(history).values, before.values, equal_nan=True)


def test_an_empty_batch_fails(history, tmp_path):
    orders(DAYS)[:0].write_csv(tmp_path / "empty.csv")
    scan = outvote.watch(history, tmp_path / "empty.csv", at=day(DAYS), report=tmp_path / "r.html")
    assert [each.kind for each in failing(scan)] == ["volume"] and not len(scan.scores)
    assert "0 rows" in (tmp_path / "r.html").read_text()


def test_an_empty_frame_fails(history):
    assert not outvote.watch(history, orders(DAYS)[:0], at=day(DAYS)).passed


def test_the_day_after_a_failure_passes_but_not_the_day_after_none(history, tmp_path):
    other = shutil.copy(history, tmp_path / "other")
    assert not outvote.watch(history, orders(DAYS)[:5], at=day(DAYS)).passed
    assert outvote.watch(history, orders(DAYS + 1), at=day(DAYS + 1)).passed
    (missed,) = failing(outvote.watch(other, orders(DAYS + 1), at=day(DAYS + 1)))
    assert missed.kind == "missed" and f"after {day(DAYS - 1)} for 2 days" in missed.text


def test_a_lasting_change_stops_failing_once_it_is_accepted(history):
    def in_cents(index, **options):
        batch = orders(index).with_columns(C("amount") * 100)
        return outvote.watch(history, batch, at=day(index), **options)

    assert not in_cents(DAYS).passed and in_cents(DAYS, accept=True).passed
    assert all(in_cents(DAYS + later).passed for later in range(1, 6))


def test_an_accepted_column_is_known_from_then_on(history):
    renamed = [orders(DAYS + later).rename({"shop": "store"}) for later in (0, 1)]
    assert outvote.watch(history, renamed[0], at=day(DAYS), accept=True).passed
    assert outvote.watch(history, renamed[1].rename(str.upper), at=day(DAYS + 1)).passed


@pytest.mark.parametrize("rows", [1000, 5])
def test_a_retry_has_the_same_verdict_and_changes_nothing(history, rows):
    first = outvote.watch(history, orders(DAYS)[:rows], at=day(DAYS))
    content = history.read_bytes()
    again = outvote.watch(history, orders(DAYS)[:rows], at=str(day(DAYS)))
    assert again.passed == first.passed == (rows > 5) and history.read_bytes() == content


def test_wrong_rows_are_found_and_rules_are_applied(history, tmp_path):
    batch = orders(DAYS)
    batch[7, "amount"] = 2500.0
    (rules := tmp_path / "rules.toml").write_text('[[rules]]\nname="small"\nholds="amount < 999"')
    assert failing(outvote.watch(history, batch, at=day(DAYS), rules=rules))[0].kind == "rule"
    scan = outvote.watch(history, batch, at=day(DAYS))
    assert scan.passed and (7, "amount") in scan.cells.select("row", "column").rows()


def test_a_finding_that_was_marked_fine_stays_so(history, tmp_path):
    def with_blanks(index):
        return orders(index).with_columns(amount=pl.when(~IS_WEST).then("amount"))

    (finding,) = failing(outvote.watch(history, with_blanks(DAYS), at=day(DAYS)))
    assert (
        failing(outvote.watch(history, with_blanks(DAYS + 1), at=day(DAYS + 1)))[0].id == finding.id
    )
    mark = {"id": finding.id, "mark": "fine", "weight": finding.weight, "count": len(finding.rows)}
    head = {"format": "outvote-marks", "version": 1, "input": "x", "columns": orders(0).columns}
    (marks := tmp_path / "marks.json").write_text(
        json.dumps(head | {"rows": [], "findings": [mark]})
    )
    assert outvote.watch(history, with_blanks(DAYS + 2), at=day(DAYS + 2), feedback=marks).passed


def test_two_runs_at_once_lose_neither_batch(history):
    with ThreadPoolExecutor(2) as pool:
        runs = [
            pool.submit(outvote.watch, history, orders(i), day(i), True) for i in (DAYS, DAYS + 1)
        ]
    assert all(each.result().passed for each in runs) and len(batches(history)) == DAYS + 2
    assert (np.diff(batches(history).times) == DAY).all()


def test_a_full_disk_leaves_the_history_whole(history, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    content = history.read_bytes()
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match=history.name):
        outvote.watch(history, orders(DAYS), at=day(DAYS))
    assert history.read_bytes() == content and not [*history.parent.glob("*.partial")]


def test_no_other_file_is_taken_for_the_history(history, tmp_path):
    orders(DAYS).write_csv(source := tmp_path / "today.csv")
    outvote.IsolationForest().fit(np.eye(9)).save(tmp_path / "model")
    for path, options in ((source, {}), (tmp_path / "model", {}), (history, {"report": history})):
        content = path.read_bytes()
        with pytest.raises(ValueError, match=path.name):
            outvote.watch(path, source, at=day(DAYS), **options)
        assert path.read_bytes() == content
    with pytest.raises(ValueError, match="'yesterday'"):
        outvote.watch(history, source, at="yesterday")


def test_a_folder_of_dated_files_is_loaded_in_their_order(history, tmp_path):
    (folder := tmp_path / "past").mkdir()
    for index, rows in ((DAYS + 2, 1000), (DAYS, 1000), (DAYS + 1, 5)):
        orders(index)[:rows].write_csv(folder / f"orders-{day(index):%Y%m%d}.csv")
    scan = outvote.watch(history, folder)
    assert scan.passed and f"orders-{day(DAYS + 1):%Y%m%d}.csv failed" in " ".join(scan.notes)
    assert np.diff(batches(history).times)[-2:].tolist() == [DAY, 2 * DAY]


def test_the_command_and_its_files_for_ci(history, tmp_path):
    hostile = "<b>[x](y)|\x1b"
    orders(DAYS)[::3].with_columns(pl.lit(1).alias(hostile)).write_csv(source := tmp_path / "a.csv")
    files = {name: tmp_path / name for name in ("junit", "markdown", "report")}
    words = ["watch", str(history), str(source), "--at", str(day(DAYS)), "--json"]
    result = CliRunner().invoke(app, [*words, *(f"--{n}={path}" for n, path in files.items())])
    assert result.exit_code == 3 and json.loads(result.stdout)["version"] == 1
    failures = [each.get("message") for each in ET.parse(files["junit"]).iter("failure")]
    assert len(failures) == 2 and "<b>[x](y)|" in failures[0] and "rows, where" in failures[1]
    assert "<b>" not in (text := files["markdown"].read_text()) and "[x](y)" not in text
    assert "The course of rows" in files["report"].read_text()
    assert CliRunner().invoke(app, [*words, "--accept"]).exit_code == 0


def test_a_stuck_sensor_is_found_one_row_at_a_time(tmp_path):
    times = np.datetime64("2026-03-01", "ms") + np.arange(48) * 3_600_000
    temp = (20 + np.sin(np.arange(48) / 4) + np.random.default_rng(0).normal(0, 0.2, 48)).round(2)
    temp[40:] = temp[39]
    table = pl.DataFrame({"time": times, "temp": temp})
    scans = [
        outvote.watch(tmp_path / "h", table[row : row + 1], at=times[row]) for row in range(48)
    ]
    assert all(each.passed for each in scans)
    assert [each.kind for each in scans[-1].findings] == ["stuck"]


def replay(measures, step=DAY):
    """The kinds of change in each batch, all of which are accepted."""
    past, cells, found = Batches.none(), pl.DataFrame({"a": [1]}), []
    for index, own in enumerate(measures):
        at = 4 * DAY + index * step  # from a Monday
        found.append([each.kind for each in find_changes(past, own, at, own[Measure(ROWS)])])
        past = past.adding(Batch(cells, cells, 1, at), str(index), own)
    return found


@pytest.mark.parametrize("seed", range(3))
def test_a_quiet_sunday_is_usual_and_a_wednesday_like_it_is_not(seed):
    rng, days = np.random.default_rng(seed), np.arange(45)
    rows = rng.poisson(np.where((days % 7 == 6) | (days == 44), 300, 1000) * 1.01**days)
    assert replay([{Measure(ROWS): float(each)} for each in rows]) == [[]] * 44 + [["volume"]]


def test_a_level_that_wanders_is_judged_by_how_far_it_usually_does():
    levels = 10 * np.exp(np.random.default_rng(0).normal(0, 0.3, 40))
    levels[-1] *= 100
    rest = {Measure(ROWS): 1000.0, Measure(SPREAD, "delay"): 20.0}
    assert replay([rest | {Measure(LEVEL, "delay"): each} for each in levels]) == [[]] * 39 + [
        ["shift"]
    ]


def test_weekends_without_a_delivery_are_learnt():
    past, cells = Batches.none(), pl.DataFrame({"a": [1]})
    for index in (each for each in range(26) if each % 7 < 5):
        past = past.adding(Batch(cells, cells, 1, (4 + index) * DAY), str(index), {})
    monday, wednesday = ([*find_missed(past, (4 + index) * DAY)] for index in (28, 30))
    assert not monday and len(wednesday) == 1


def test_the_history_is_bounded(monkeypatch):
    monkeypatch.setattr(kept, "KEPT_BATCHES", 10)
    past, cells = Batches.none(), pl.DataFrame({"a": np.arange(5000)})
    for index in range(30):
        own = {Measure(ROWS): 1.0, Measure(LEVEL, f"column {index}"): 1.0}
        past = past.adding(Batch(cells, cells, 5000, index * DAY), str(index), own)
    assert past.values.shape == (10, 11) and len(past.deliveries) == 10 and len(past.rows) == 10_000
