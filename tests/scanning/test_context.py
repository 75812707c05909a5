"""Events in series: each is found once, where it was planted, and clean series stay quiet."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.signal import lfilter

import outvote
from outvote.checks.series.panel import Panel


def readings(days, seed=0, level=50.0, step="h", start="2026-01-05"):
    """With a daily and a weekly season, a trend, and 2% of noise."""
    when = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta(days=days), freq=step)[:-1]
    hours = when.hour.to_numpy() + when.minute.to_numpy() / 60
    shape = 1 + 0.3 * np.sin(hours / 24 * 2 * np.pi) - 0.25 * (when.day_of_week >= 5)
    shape += np.linspace(0, 0.004 * days, len(when))
    noise = np.random.default_rng(seed).normal(1, 0.02, len(when))
    return pd.DataFrame({"when": when, "load": (level * shape * noise).round(2)})


def fleet(count, days, **options):
    levels = np.geomspace(10, 200, count)
    hosts = [
        readings(days, i, own, **options).assign(host=f"web-{i}") for i, own in enumerate(levels)
    ]
    return pd.concat(hosts, ignore_index=True)


def events(scan):
    return [each for each in scan.findings if each.trace is not None]


def only(scan, kind):
    assert [each.kind for each in events(scan)] == [kind], list(map(str, scan.findings))
    return events(scan)[0]


def test_running_statistics_agree_with_plain_ones():
    rng, counts = np.random.default_rng(0), [1, 2, 9, 60, 5]
    entities = np.repeat(np.arange(5), counts)
    values, phases = (
        rng.integers(0, 20, len(entities)).astype(float),
        rng.integers(0, 4, len(entities)),
    )
    panel = Panel(np.arange(77), entities, np.arange(77.0), np.zeros(77))
    middles, highest = panel.middles(values, phases), panel.running_max(values)
    for row in range(77):
        own = np.flatnonzero(entities == entities[row])
        assert highest[row] == values[own[own <= row]].max()
        for share in (0, 0.3, 0.5, 0.9):
            place = int(share * (len(own) - 1) + 0.5)
            assert panel.quantile(values, share)[entities[row]] == np.sort(values[own])[place]
        for width in (1, 4, 7, 33):
            first = np.clip(row - own[0] - min(width, len(own)) // 2, 0, max(len(own) - width, 0))
            window = values[own[first : first + width]]
            assert panel.running_median(values, width)[row] == np.median(window)
            assert panel.running_mean(values, width)[row] == pytest.approx(window.mean())
        others = values[own[(phases[own] == phases[row]) & (own != row)]]
        expected = np.median(others) if len(others) > 1 else np.nan
        assert middles[:, row].mean() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("counts", [[1000], [5] * 200, [10, 900, 10, 150], [3]])
def test_batches_cover_all_rows_and_cut_only_long_entities(counts):
    entities = np.repeat(np.arange(len(counts)), counts)
    batches = list(Panel(entities, entities, entities, entities).batches(100))
    assert np.array_equal(np.r_[*batches], np.arange(len(entities)))
    assert all(each.stop - each.start <= 300 for each in batches)
    cut = [entities[b.start] for b in batches[1:] if entities[b.start - 1] == entities[b.start]]
    assert all(counts[each] > 200 for each in cut)


def test_clean_series_are_mostly_quiet():
    noisy = 0
    for seed, size in enumerate([60, 200, 700, 2000, 6000]):
        rng, when = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=size, freq="D")
        year = 10 * np.sin(np.arange(size) / 365.25 * 2 * np.pi)
        shapes = [rng.normal(size=size).cumsum(), lfilter([1], [1, -0.9], rng.normal(size=size))]
        shapes += [year + rng.normal(size=size), rng.poisson(30 + year)]
        tables = [pd.DataFrame({"when": when, "value": own.round(2)}) for own in shapes]
        noisy += sum(
            bool(events(outvote.scan(each))) for each in [*tables, readings(size // 24 + 2)]
        )
    assert noisy <= 2
    assert not outvote.scan(fleet(40, 30)).flagged


@pytest.mark.parametrize(("days", "step"), [(10, "h"), (60, "h"), (30, "10min"), (400, "D")])
@pytest.mark.parametrize(("factor", "kind"), [(1.4, "spike"), (0.6, "dip")])
def test_a_spike_is_found_with_the_value_that_was_expected(days, step, factor, kind):
    table = readings(days, days, step=step, start="2026-01-06")
    row = len(table) // 3
    truth = table.load[row]
    table.loc[row, "load"] = round(truth * factor, 2)
    scan = outvote.scan(table)
    finding = only(scan, kind)
    assert finding.rows.tolist() == np.flatnonzero(scan.flags).tolist() == [row]
    assert float(scan.cells["expected"][0]) == pytest.approx(truth, rel=0.1)
    times, values, low, high, is_event, *_ = finding.trace
    assert times[is_event] == table.when.to_numpy()[row]
    assert np.array_equal((values < low) | (values > high), is_event)


@pytest.mark.parametrize("length", [3, 12, 40, 100])
def test_an_excursion_is_one_finding_from_its_start_to_its_end(length):
    table = readings(60, length)
    table.loc[800 : 799 + length, "load"] *= 0.7
    assert only(outvote.scan(table.round({"load": 2})), "dip").rows.tolist() == [
        *range(800, 800 + length)
    ]


@pytest.mark.parametrize("start", [100, 700, 1300, 1410])
@pytest.mark.parametrize("factor", [0.5, 1.2, 3])
def test_a_shift_is_one_finding_where_it_begins(start, factor):
    table = readings(60, start)
    table.loc[start:, "load"] *= factor
    finding = only(outvote.scan(table.round({"load": 2})), "shift")
    assert finding.rows[0] == start
    assert f"{table.when[start]:%Y-%m-%d}" in finding.text
    assert ("rose" if factor > 1 else "fell") in finding.text and "stayed" in finding.text


def test_a_shift_is_not_mistaken_for_a_trend():
    table = readings(40, 3)
    table.loc[620:, "load"] *= 1.6
    assert only(outvote.scan(table.round({"load": 2})), "shift").rows[0] == 620


@pytest.mark.parametrize(("factor", "words"), [(5, "more erratic"), (0.1, "steadier")])
@pytest.mark.parametrize("stop", [1300, 2000])
def test_a_change_in_variability_is_one_finding(factor, words, stop):
    noise = np.random.default_rng(1).normal(size=2000)
    noise[1100:stop] *= factor
    when = pd.date_range("2026-01-01", periods=2000, freq="h")
    finding = only(
        outvote.scan(pd.DataFrame({"when": when, "bar": (50 + noise).round(2)})), "variability"
    )
    assert abs(finding.rows[0] - 1100) <= 12 and words in finding.text


@pytest.mark.parametrize("length", [8, 72, 600])
def test_a_stuck_value(length):
    table = readings(60)
    table.loc[500 : 499 + length, "load"] = table.load[500]
    assert only(outvote.scan(table), "stuck").rows.tolist() == [*range(501, 500 + length)]


def test_a_value_that_rests_every_night_is_not_stuck():
    table = readings(60)
    assert not outvote.scan(
        table.assign(load=table.load * table.when.dt.hour.between(7, 18))
    ).flagged


def test_a_habitually_spiky_host_does_not_hide_a_quiet_one():
    table, rng = fleet(8, 30), np.random.default_rng(0)
    table.loc[7 * 720 + rng.choice(720, 25, replace=False), "load"] *= rng.uniform(2, 3, 25)
    table.loc[300, "load"] *= 1.5
    scan = outvote.scan(table.round({"load": 2}))
    assert (
        np.flatnonzero(scan.flags).tolist() == [300]
        and only(scan, "spike").id == "spike:load:web-0"
    )


def test_what_all_hosts_do_at_once_is_one_finding():
    table = fleet(6, 40)
    table.loc[table.when.between("2026-01-20 03:00", "2026-01-20 08:00"), "load"] *= 0.5
    assert len(only(outvote.scan(table.round({"load": 2})), "dip").rows) == 36


@pytest.mark.parametrize("period", [17, 50.5])
def test_a_period_that_no_calendar_has(period):
    rng, steps = np.random.default_rng(0), np.arange(1500)
    values = 10 * (steps % period < period / 3) * (period == 17) + 5 * np.sin(
        steps / period * 2 * np.pi
    )
    values += rng.normal(0, 0.2, 1500)
    values[900:910] -= 3
    table = pd.DataFrame({"step": steps, "force": values.round(2)})
    finding = only(outvote.scan(table, sequence="step", columns={"step": "number"}), "dip")
    assert finding.rows.tolist() == [*range(900, 910)] and "from step 900 to 909" in finding.text


def test_a_yearly_peak_is_ordinary_until_it_fails():
    when = pd.date_range("2020-01-01", "2025-12-31")
    is_peak = (when.month == 12) & (when.day > 10) & (when.day < 25)
    sales = np.random.default_rng(0).normal(100, 3, len(when)) + 80 * (
        is_peak & (when.year != 2023)
    )
    finding = only(outvote.scan(pd.DataFrame({"day": when, "sales": sales.round()})), "dip")
    assert finding.rows.tolist() == np.flatnonzero(is_peak & (when.year == 2023)).tolist()


def test_uneven_steps_and_repeated_times():
    table, rng = readings(60, step="10min"), np.random.default_rng(0)
    table = table.iloc[np.sort(rng.choice(len(table), 3000, replace=False))].reset_index(drop=True)
    table["when"] = table.when.dt.floor("20min")
    table.loc[1500, "load"] *= 1.4
    assert only(outvote.scan(table), "spike").rows.tolist() == [1500]


@pytest.mark.parametrize("step", ["h", "10min"])
@pytest.mark.parametrize("written", ["zoned", "offsets", "wall clock", "mixed"])
def test_clock_changes_are_no_events(step, written):
    for start in ("2026-03-10", "2026-10-05"):
        table = readings(40, step=step, start=start)
        when = table.when.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin")
        hours = when.dt.hour + when.dt.minute / 60
        noise = np.random.default_rng(0).normal(size=len(table))
        table["load"] = (50 + 20 * np.sin(hours / 24 * 2 * np.pi) + noise).round(2)
        other = when.dt.tz_convert("Asia/Tokyo").astype(str)
        table["when"] = {
            "zoned": when,
            "offsets": when.astype(str),
            "wall clock": when.dt.tz_localize(None),
            "mixed": when.astype(str).where(table.index % 3 > 0, other),
        }[written]
        assert not events(outvote.scan(table))


@pytest.mark.parametrize("fault", ["misread low", "misread high", "reset", "reversed"])
def test_a_meter_that_runs_backwards(fault):
    table = readings(40)
    used = table.load.to_numpy().copy()
    used[600:610] *= -1 if fault == "reversed" else 1
    total = 10_000 + used.cumsum()
    total[600] += {"misread low": -900, "misread high": 900}.get(fault, 0)
    total[600:] -= total[600] * (fault == "reset")
    finding = only(outvote.scan(table[["when"]].assign(kwh=total.round(1))), "backwards")
    assert finding.rows.tolist() == [*range(600, 610 if fault == "reversed" else 601)]


def test_a_leak_shows_in_a_meters_growth():
    table = readings(40)
    table.loc[500:520, "load"] *= 2
    finding = only(
        outvote.scan(table[["when"]].assign(litres=table.load.cumsum().round(1))), "spike"
    )
    assert finding.rows.tolist() == [*range(500, 521)] and "growth of litres" in finding.text


def test_a_gap_is_told_once_for_the_table_or_for_its_host():
    table = fleet(5, 40)
    is_lost = table.when.between("2026-01-20 01:00", "2026-01-22 00:00")
    for lost, name in (
        (is_lost, "gap:when"),
        (is_lost & (table.host == "web-2"), "gap:when:web-2"),
        ((table.when > "2026-02-10") & (table.host == "web-1"), "gap:when:web-1"),
    ):
        scan = outvote.scan(table[~lost].reset_index(drop=True))
        assert only(scan, "gap").id == name and not scan.flagged


def test_nights_and_weekends_are_no_gaps_but_a_lost_working_day_is():
    table = readings(70)
    table = table[(table.when.dt.day_of_week < 5) & table.when.dt.hour.between(8, 17)]
    assert not events(outvote.scan(table))
    finding = only(outvote.scan(table[table.when.dt.normalize() != "2026-02-04"]), "gap")
    assert "between 2026-02-03 17:00 and 2026-02-05 08:00" in finding.text


def test_the_report_draws_events_and_keeps_labels_as_text(tmp_path):
    table = fleet(3, 30).replace({"host": {"web-1": "<b>web</b>"}}).rename(columns={"load": "<i>"})
    table.loc[1000, "<i>"] *= 2
    outvote.scan(table.drop(range(200, 260)), report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    findings = (each.partition("</article>")[0] for each in page.split("<article")[1:])
    drawn = "".join(each for each in findings if "series-plot" in each)
    assert drawn.count("<svg") == 2 and "nan" not in drawn
    assert "&lt;b&gt;web" in drawn and "<b>" not in drawn and "<i>" not in drawn


def test_a_row_that_the_model_flags_too_is_in_one_finding():
    table = readings(60)
    table.loc[700, "load"] = 5000
    scan = outvote.scan(table)
    assert scan.model.predict(table)[700] == -1
    assert [each.kind for each in scan.findings if 700 in each.rows] == ["spike"]
    assert len(scan.cells.filter(row=700)) == 1


def test_equal_rows_of_one_time_are_not_put_side_by_side():
    values = np.random.default_rng(0).integers(0, 3, 3000).astype(float)
    panel = Panel(np.arange(3000), np.zeros(3000, int), np.zeros(3000), np.zeros(3000))
    ordered = values[panel.untied(values).rows]
    assert np.mean(ordered[1:] == ordered[:-1]) == pytest.approx(1 / 3, abs=0.04)
    assert np.array_equal(values[::-1][panel.untied(values[::-1]).rows], ordered)


def test_a_flag_is_neither_stuck_nor_an_entity():
    table = readings(400, step="D")
    table["sale"] = (np.arange(len(table)) // 10 % 4 == 0) | (np.arange(len(table)) > 250)
    table["load"] += 5 * table["sale"]
    scan = outvote.scan(table.astype({"sale": int}))
    assert "stuck" not in {each.kind for each in scan.findings}
    assert not any("for each" in note for note in scan.notes)


@pytest.mark.parametrize("wet", [0.2, 0.35, 0.45])
def test_wet_spells_are_no_events(wet):
    rng, when = np.random.default_rng(0), pd.date_range("2010-01-01", periods=5000, freq="D")
    is_wet = lfilter([1], [1, -0.5], rng.normal(size=5000)).argsort().argsort() < wet * 5000
    scan = outvote.scan(pd.DataFrame({"when": when, "rain": is_wet * rng.beta(1, 3, 5000)}))
    assert scan.flagged <= 10


def test_a_date_that_most_rows_share_is_no_burst():
    rng = np.random.default_rng(0)
    days = np.where(rng.random(400) < 0.6, 900, rng.integers(0, 900, 400))
    table = pd.DataFrame({"last_seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")})
    assert not outvote.scan(table.assign(age=rng.normal(50, 9, 400))).flagged


def thermometer(count, seed=0, start="2026-03-01"):
    hours, noise = np.arange(count), np.random.default_rng(seed).normal(0, 0.3, count)
    temp = (20 + 3 * np.sin(hours / 24 * 2 * np.pi) + noise).round(2)
    return pl.DataFrame({"time": np.datetime64(start, "ms") + hours * 3_600_000, "temp": temp})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("year", [1, 1970, 2016, 2062, 9026])
def test_a_mistyped_year_is_flagged_and_neither_hides_nor_makes_an_event(year):
    table = thermometer(500)
    table[300, "temp"], table[5, "time"] = 25.5, table[5, "time"].replace(year=year)
    scan = outvote.scan(table)
    assert scan.cells.select("row", "column").rows() == [(5, "time"), (300, "temp")]
    assert len(scan.findings) == 2 and f"time is {year:04}-03-01 05:00" in repr(scan)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("start", ["2027-03-01", "2029-06-01"])
def test_a_batch_from_years_later_shows_only_its_own_spike(start):
    later = thermometer(200, 1, start)
    later[100, "temp"] += 5
    scan = outvote.score(outvote.scan(thermometer(500)).model, later)
    assert scan.passed and np.flatnonzero(scan.flags).tolist() == [100]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("start", "step"), [(0.1, 0.2), (5000, 0.1), (0, 1 / 3)])
def test_rounding_noise_is_no_event(start, step, dtype):
    counter = (start + step * np.arange(300)).astype(dtype)
    assert not outvote.scan(thermometer(300).with_columns(km=counter)).findings
