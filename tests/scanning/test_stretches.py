"""The ensemble of windows, several sensors at once, and faults that only time shows."""

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.metrics import roc_auc_score

import outvote
from outvote.detectors.neighbours.discords import Window, discord_scores


def kinds(scan):
    return [each.kind for each in scan.findings if each.trace is not None]


def timed(step="min", start="2026-01-05", **columns):
    table = pd.DataFrame(columns).round(3)
    return table.assign(when=pd.date_range(start, periods=len(table), freq=step))


def beats(seed=0):
    """A pulse of uneven rhythm, in which the beat from row `first` runs backwards."""
    rng, found = np.random.default_rng(seed), []
    for index, length in enumerate(rng.integers(40, 60, 80)):
        phase = np.linspace(0, 1, length)[:: -1 if index == 50 else 1]
        found.append(np.sin(np.pi * phase**3) + rng.normal(0, 0.02, length))
    first = sum(map(len, found[:50]))
    return np.concatenate(found), np.arange(first, first + len(found[50]))


def daily(days=60, seed=0, later=0):
    hours = np.arange(24 * days) - later
    return (
        20 + 5 * np.sin(hours * np.pi / 12) + np.random.default_rng(seed).normal(0, 0.3, 24 * days)
    )


@pytest.mark.parametrize("seed", range(12))
def test_discord_scores_are_those_of_plain_numpy(seed):
    rng = np.random.default_rng(seed)
    counts, sensors = np.array([150, 3, 90]), rng.integers(1, 4)
    starts, pooled = np.r_[0, counts.cumsum()], np.array([150, 3, 60])
    window = Window(*rng.integers([2, 1, 1], [7, 3, 5]).tolist(), bool(seed % 2))
    lines = rng.normal(size=(starts[-1], sensors)).astype(np.float32)
    found = discord_scores(lines, starts, pooled, np.full(3, 9), window, 1000)
    assert np.isnan(found[150:153]).all()
    for series in (0, 2):
        own = lines[starts[series] : starts[series + 1]]
        windows = sliding_window_view(own, window.span, axis=0)[..., :: window.stride]
        if window.is_standardised:
            spreads = windows.std(axis=2, keepdims=True)
            windows = zscore(windows, axis=2) * spreads / np.hypot(spreads, 0.01)
        windows, places = windows.reshape(len(windows), -1), np.arange(len(windows))
        pool = places[: pooled[series] - window.span + 1]
        distances = cdist(windows, windows[pool])
        distances[np.abs(places[:, None] - pool) < max(9, window.span)] = np.inf
        scores = np.sort(distances)[:, :5].mean(axis=1)
        chosen = np.union1d(places[:: window.hop], places[-1])
        for row in range(len(own)):
            holding = chosen[(chosen <= row) & (row < chosen + window.span)]
            expected = scores[holding].mean() if len(holding) else np.nan
            assert found[starts[series] + row] == pytest.approx(expected, 1e-3, 1e-3, nan_ok=True)


def test_an_odd_shape_is_one_finding_beside_the_most_similar_stretch(tmp_path):
    values, odd = beats()
    scan = outvote.scan(timed(pulse=values), report=tmp_path / "r.html")
    (finding,) = scan.findings
    assert finding.kind == "shape" and np.isin(odd, finding.rows).mean() > 0.8
    assert len(finding.rows) < 200 and "most similar stretch" in finding.text
    assert roc_auc_score(np.isin(np.arange(len(values)), odd), scan.scores) > 0.97
    similar = finding.trace.similar
    start = (pd.Timestamp(finding.trace.similar_from) - pd.Timestamp("2026-01-05")).total_seconds()
    row = int(start // 60)
    assert row not in odd and similar[finding.trace.is_event][0] == round(values[row], 3)
    page = (tmp_path / "r.html").read_text()
    assert "most similar ordinary stretch" in page and "The band is" not in page


@pytest.mark.parametrize("sequence", ["rows", "sample"])
def test_a_series_without_dates(sequence, tmp_path):
    values, odd = beats(1)
    table = pd.DataFrame({"pulse": values.round(3)})
    if sequence == "sample":
        table["sample"] = np.arange(1, len(table) + 1)
    assert not kinds(outvote.scan(table))
    (finding,) = outvote.scan(table, sequence=sequence).findings
    assert np.isin(odd, finding.rows).mean() > 0.8
    assert f"from {sequence.removesuffix('s')} {finding.rows[0] + 1:,} to" in finding.text.replace(
        f"{finding.rows[0] + 1}", f"{finding.rows[0] + 1:,}"
    )


def test_the_next_files_rows_follow_the_saved_ones(tmp_path):
    table = pd.DataFrame({"temp": daily().round(2)})
    table.loc[1300, "temp"] += 4
    outvote.scan(table[:1210], sequence="rows", save=tmp_path / "model")
    (finding,) = outvote.score(tmp_path / "model", table[1210:].reset_index(drop=True)).findings
    assert finding.rows.tolist() == [90] and "at row 91," in finding.text


def test_two_sensors_that_part_rank_first_though_each_looks_usual():
    rng = np.random.default_rng(0)
    flow, other = lfilter([1], [1, -0.9], rng.normal(size=(2, 3000)))
    is_odd = (np.arange(3000) >= 2000) & (np.arange(3000) < 2150)
    pressure = np.where(is_odd, other, flow) + rng.normal(0, 0.1, 3000)
    assert roc_auc_score(is_odd, outvote.scan(timed(flow=flow, pressure=pressure)).scores) > 0.95


@pytest.fixture(scope="module")
def pump():
    rng = np.random.default_rng(0)
    columns = {f"s{i}": 30 + lfilter([1], [1, -0.3], rng.normal(size=2400)) for i in range(4)}
    table = timed("s", **columns)
    return table, outvote.scan(table[:600]).model


@pytest.mark.parametrize("stop", [1300, 2400])
def test_a_fault_stays_flagged_for_as_long_as_it_lasts(pump, stop):
    table, model = pump[0].copy(), pump[1]
    table.loc[900 : stop - 1, "s2"] += 2.5
    is_faulty = (table.index >= 900) & (table.index < stop)
    scan = outvote.score(model, table[600:].reset_index(drop=True))
    assert scan.flags[is_faulty[600:]].mean() > 0.95 and scan.flags[~is_faulty[600:]].mean() < 0.05
    assert not outvote.score(model, pump[0][600:].reset_index(drop=True)).flagged


def test_knowing_the_time_makes_the_ranking_no_worse(pump):
    table = pump[0].copy()
    table.loc[900:1600, ["s1", "s2"]] += 2
    is_faulty = (table.index >= 900) & (table.index <= 1600)
    timeless = outvote.Detector().fit(table.drop(columns="when")).outlier_scores_
    assert roc_auc_score(is_faulty, outvote.scan(table).scores) >= roc_auc_score(
        is_faulty, timeless
    )


def test_a_reading_that_nearly_always_rests_is_not_stuck():
    errors = np.zeros(3000)
    errors[:20] = np.arange(1, 21)
    assert outvote.scan(timed(errors=errors, temp=daily(125))).flagged < 100


def test_a_stretch_that_was_interpolated():
    temp = pd.Series(daily())
    temp[700:740] = np.nan
    scan = outvote.scan(timed("h", temp=temp.interpolate()))
    assert kinds(scan) == ["interpolated"] and scan.findings[0].severity == "error"
    assert scan.findings[0].rows.tolist() == [*range(700, 740)]


@pytest.mark.parametrize(("hours", "words"), [(3, "3 hours later"), (-2, "2 hours earlier")])
def test_a_clock_that_slipped(hours, words):
    temp = np.where(np.arange(1440) < 830, daily(), daily(later=hours))
    scan = outvote.scan(timed("h", temp=temp))
    assert kinds(scan) == ["slipped"] and words in scan.findings[0].text
    assert abs(scan.findings[0].rows[0] - 830) <= 3


@pytest.mark.parametrize("ends", ["ME", "BME"])
def test_a_season_that_counts_from_the_months_end(ends):
    days = pd.date_range("2024-01-01", "2025-12-31")
    is_end = days.isin(pd.date_range(days[0], days[-1], freq=ends))
    sales = np.random.default_rng(0).normal(100, 4, len(days)) + 150 * is_end
    assert not outvote.scan(timed("D", "2024-01-01", sales=sales)).findings
    missed = np.flatnonzero(is_end)[13]
    sales[missed] -= 150
    assert np.flatnonzero(outvote.scan(timed("D", "2024-01-01", sales=sales)).flags) == [missed]


def test_a_weekly_job_that_did_not_run():
    written = np.zeros(168 * 30)
    written[50::168] = np.random.default_rng(0).normal(900, 40, 30).round()
    assert not outvote.scan(timed("h", written=written)).findings
    written[50 + 168 * 17] = 0
    assert np.flatnonzero(outvote.scan(timed("h", written=written)).flags).tolist() == [2906]


def test_values_that_swing_around_zero_are_in_one_unit():
    rng = np.random.default_rng(0)
    values = rng.choice([0.007, 0.7, 0.7, 0.7, -0.5, -0.5], 900) * rng.uniform(0.9, 1.1, 900)
    assert "unit" not in {each.kind for each in outvote.scan(pd.DataFrame({"v": values})).findings}
