"""`outvote.scan` and `outvote.score`, from Python."""

import threading

import numpy as np
import polars as pl
import pytest
from helpers import normal, rings, with_far_row
from numpy.testing import assert_allclose, assert_array_equal

import outvote
from outvote.cli.demo import orders

MARCH, APRIL = orders(2000, "2026-03", 0), orders(500, "2026-04", 1)


@pytest.fixture(scope="module")
def scan():
    return outvote.scan(MARCH)


def test_a_frame_and_its_file_give_one_result(scan, tmp_path):
    MARCH.write_csv(tmp_path / "march.csv")
    for source in (tmp_path / "march.csv", str(tmp_path / "*.csv"), MARCH.to_pandas()):
        other = outvote.scan(source)
        assert_allclose(other.scores, scan.scores)
        assert [each.id for each in other.findings] == [each.id for each in scan.findings]


def test_flags_follow_scores_and_every_flagged_row_is_in_a_finding(scan):
    assert_array_equal(scan.flags, scan.scores > scan.model.threshold_)
    found = np.unique(np.concatenate([each.rows for each in scan.findings]))
    assert_array_equal(found, np.flatnonzero(scan.flags))
    severities = [each.severity for each in scan.findings]
    assert severities == sorted(severities) and severities[0] == "error"
    assert scan.passed


def test_cells_name_the_wrong_value_and_the_expected_one(scan):
    assert " ".join(scan.cells.columns) == "row column value expected kind reason probability"
    assert scan.flags[scan.cells["row"]].all()
    slipped = MARCH.with_row_index().filter(
        pl.col("total") > 9 * pl.col("price") * pl.col("quantity")
    )
    assert len(slipped) == 2
    for row, total in slipped.select("index", "total").rows():
        cell = scan.cells.filter(row=row).row(0, named=True)
        assert (cell["column"], float(cell["value"])) == ("total", total)
        assert float(cell["expected"]) == pytest.approx(total / 10, rel=0.01)


def test_score_takes_a_model_or_its_file_and_keeps_the_ids_of_findings(scan, tmp_path):
    scan.model.save(tmp_path / "m")
    later = outvote.score(tmp_path / "m", APRIL)
    assert_array_equal(later.scores, outvote.score(scan.model, APRIL).scores)
    assert_array_equal(later.scores, scan.model.outlier_score(APRIL))
    old = [
        next(f for f in each.findings if f.columns[0] == "customer_age") for each in (scan, later)
    ]
    assert old[0].id == old[1].id


def test_it_writes_every_row_and_shows_itself(scan, tmp_path):
    scan.write(tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written[MARCH.columns].equals(MARCH)
    assert_array_equal(written["reason"].is_not_null(), scan.flags)
    scan.report(tmp_path / "r.html")
    assert scan.headline in (tmp_path / "r.html").read_text().lower()
    assert scan._repr_html_().count("<") == 2
    assert scan.findings[0].text in repr(scan)


def test_it_never_writes_over_its_input(tmp_path):
    APRIL.write_csv(path := tmp_path / "april.csv")
    scan = outvote.scan(path)
    for write in (scan.write, scan.report):
        with pytest.raises(ValueError, match="is an input"):
            write(path)


@pytest.mark.parametrize(
    "X", [with_far_row(normal(200, 3)), rings(60, odd=1)], ids=["rows", "images"]
)
def test_arrays(X, tmp_path):
    scan = outvote.scan(X, output=tmp_path / "out.csv", report=tmp_path / "r.html")
    assert scan.findings[0].rows.tolist() == [len(X) - 1]
    assert_array_equal(pl.read_csv(tmp_path / "out.csv")["is_outlier"], scan.flags)


def test_a_plain_detector_scores_a_source():
    X = with_far_row(normal(200, 3))
    model = outvote.KNN().fit(X)
    assert_array_equal(outvote.score(model, X).scores, model.outlier_scores_)


def test_one_job_starts_no_thread(scan, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread was started"))
    assert len(outvote.score(scan.model, pl.concat([MARCH] * 6), n_jobs=1).cells)


def test_the_default_can_be_its_own_method():
    X = normal(200, 3)
    votes = outvote.Detector(method=outvote.Detector()).fit(X).member_scores(X)
    assert votes.keys() == outvote.Detector().fit(X).member_scores(X).keys()


def test_a_study_takes_the_date_order_that_it_asks_for(cli):
    days = [f"0{1 + row % 9}/0{1 + row % 7}/2026" for row in range(60)]
    pl.DataFrame(normal(60, 2)).with_columns(day=pl.Series(days)).write_csv("t.csv")
    assert "--date-order" in cli("study", "t.csv", "--method", "knn").error
    assert cli("study", "t.csv", "--method", "knn", "--date-order", "dmy").error is None
