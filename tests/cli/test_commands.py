import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import QUICK, normal, public_detectors, rings, run_python, with_far_row
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.metrics import roc_auc_score

import outvote
from outvote.cli import main as commands
from outvote.cli.demo import orders
from outvote.default.methods import METHODS, build_method
from outvote.io import pictures

TABLE = orders(600, "2026-03", 0)


@pytest.fixture
def table(tmp_path):
    TABLE.write_csv(tmp_path / "orders.csv")
    return "orders.csv"


def test_scan_writes_every_row_unchanged_with_its_results(cli, table):
    assert "customer_age is 199" in cli("scan", table, "-o", "out.csv").out
    lines = zip(*(Path(name).read_text().splitlines() for name in (table, "out.csv")), strict=True)
    assert all(after.startswith(before + ",") for before, after in lines)
    out, scores = pl.read_csv("out.csv"), outvote.Detector().fit(TABLE).outlier_scores_
    assert_allclose(out["outlier_score"], scores)
    assert out["outlier_rank"].equals(out["outlier_score"].rank("min", descending=True).cast(int))
    assert (
        out["is_outlier"].to_list()
        == (scores > 1).tolist()
        == out["reason"].is_not_null().to_list()
    )


def test_a_model_of_an_array_scores_and_reports_a_file_with_a_header(cli):
    X = normal(200, 3).round(3)
    X[7, 1] = 44.5
    (model := outvote.Detector().fit(X)).save("model")
    pl.DataFrame(X, ["a", "b", "c"]).write_csv("in.csv", separator=";", decimal_comma=True)
    assert cli("score", "model", "in.csv", "-o", "out.csv", "--report", "r.html").error is None
    out = pl.read_csv("out.csv", separator=";", decimal_comma=True)
    assert_allclose(out["outlier_score"], model.outlier_scores_)
    assert ">44,5<" in Path("r.html").read_text()


@pytest.mark.filterwarnings("error:X does not have valid feature names")
def test_a_method_fitted_on_a_frame_scores_a_file_by_its_names(cli):
    frame = pl.DataFrame(normal(100, 3) * [1, 10, 100], ["a", "b", "c"])
    (model := outvote.Mahalanobis().fit(frame)).save("model")
    frame.select("c", "a", "b").write_parquet("in.parquet")
    assert_allclose(outvote.score_files(model, "in.parquet"), model.outlier_scores_)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert cli("score", "model", "in.parquet").error is None


def test_a_saved_model_scores_a_later_file_in_another_spelling(cli, table):
    later = orders(200, "2026-04", 1)
    later.select(later.columns[::-1]).write_csv("later.csv", separator=";", decimal_comma=True)
    cli("scan", table, "--save", "m.outvote")
    assert cli("score", "m.outvote", "later.csv", "-o", "out.csv").error is None
    out = pl.read_csv("out.csv", separator=";", decimal_comma=True)
    assert_allclose(out["outlier_score"], outvote.load("m.outvote").outlier_score(later))


def test_a_column_gone_blank_is_one_finding(cli, table):
    TABLE.with_columns(payment=None).write_csv("later.csv")
    cli("scan", table, "--save", "m")
    result = json.loads(cli("score", "m", "later.csv", "--json").out)
    assert [each["columns"] for each in result["findings"] if each["fails"]] == [["payment"]]
    assert result["findings"][0]["count"] == result["flagged"] == 600


def test_any_saved_detector_can_be_scored(cli):
    X = with_far_row(normal(100, 3))
    outvote.LOF().fit(X).save("m")
    np.save("x.npy", X)
    first = json.loads(cli("score", "m", "x.npy", "--json").out)["oddest"][0]
    assert (first["row"], first["outlier_score"]) == (101, outvote.load("m").outlier_scores_[100])


def test_a_label_is_reported_and_never_learnt_from(cli, table):
    truth = np.random.default_rng(0).random(600) < 0.01
    TABLE.with_columns(fraud=np.where(truth, "Yes", "no")).write_csv("labelled.csv")
    result = json.loads(cli("scan", "labelled.csv", "--label", "fraud", "--json").out)
    assert result["auroc"] == pytest.approx(
        roc_auc_score(truth, outvote.Detector().fit(TABLE).outlier_scores_)
    )


def test_an_npz_file_holds_features_and_a_label(cli):
    np.savez("a.npz", X=with_far_row(normal(99, 3)), y=np.arange(100) == 99)
    result = json.loads(cli("scan", "a.npz", "--json", "--contamination", "5%").out)
    assert (result["auroc"], result["flagged"], result["columns"][3]["kind"]) == (1, 5, "ignore")


def test_scanning_an_earlier_output_gives_the_same_scores(cli, table):
    cli("scan", table, "-o", "once.csv")
    cli("scan", "once.csv", "-o", "twice.csv")
    twice = pl.read_csv("twice.csv")
    assert_allclose(twice["outlier_score"], twice["input_outlier_score"])


@pytest.mark.parametrize("name", METHODS)
def test_every_method_scans(cli, name, monkeypatch):
    method = build_method(name)
    if method is not None:
        method.set_params(**QUICK.get(type(method).__name__, {}))
        monkeypatch.setitem(METHODS, name, METHODS[name]._replace(build=lambda: method))
    TABLE[:80].write_csv("few.csv")
    result = json.loads(
        cli("scan", "few.csv", "--method", name, "--json", "--save", "m", "--report", "r.html").out
    )
    assert result["oddest"][0]["reasons"]
    assert result["oddest"] == json.loads(cli("score", "m", "few.csv", "--json").out)["oddest"]
    assert name in cli("methods").out


def test_every_detector_has_a_name_on_the_command_line():
    for kind in public_detectors():
        assert kind is outvote.Detector or type(build_method(kind.__name__)) is kind


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("scan nowhere.csv", "nowhere.csv: no such file"),
        ("scan orders.csv -o orders.csv", "is an input"),
        ("scan orders.csv --report ./orders.csv", "is an input"),
        ("scan orders.csv -o out.doc", "must end in one of"),
        ("scan orders.csv -o no/out.csv", "folder does not exist"),
        ("scan orders.csv --method magic", "no method 'magic'"),
        ("scan orders.csv --id nope", "orders.csv: no column named 'nope'"),
        ("scan orders.csv --label gift=maybe", "must mark some rows"),
        ("scan orders.csv --contamination 5", "from 0 to 0.5"),
        ("scan orders.csv --encoding klingon", "unknown encoding"),
        ("scan orders.csv --embedding pixels", "is for images"),
        ("score orders.csv orders.csv", "not an outvote model file"),
        ("score nothing orders.csv", "nothing: No such file"),
        ("study orders.csv --method auto", "no hyperparameters"),
        ("demo .", "holds other files"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(cli, table, words, message):
    error = cli(*words.split()).error
    assert message in error
    assert "\n" not in error
    assert [path.name for path in Path().iterdir()] == [table]
    assert Path(table).read_text() == TABLE.write_csv()


@pytest.mark.parametrize("mark", ".,")
def test_numbers_that_read_both_ways_are_asked_about(cli, mark):
    Path("a.csv").write_text(
        "shop;sold\n" + "".join(f"x;{n % 5 + 1}{mark}250\n" for n in range(30))
    )
    assert f"column 'sold' has '1{mark}250'" in cli("scan", "a.csv").error
    assert cli("scan", "a.csv", "--decimal", mark).error is None


def test_a_usage_error_repeats_no_password():
    words = ["scan", "--query", "select", "1", "postgresql://ann:hunter2@/db"]
    said = run_python("from outvote.cli.main import main; main()", *words).stderr
    assert "postgresql://ann:***@/db" in said
    assert "hunter2" not in said


def test_a_glob_is_not_expanded_for_windows(cli, monkeypatch):
    given = {}
    monkeypatch.setattr(commands, "app", lambda **options: sys.exit(given.update(options)))
    cli("scan", "*.csv")
    assert given["windows_expand_args"] is False


def test_cells_cannot_drive_the_terminal(cli):
    kinds = ["plain"] * 499 + ["\x1b]0;owned\x07[bold red]x"]
    pl.DataFrame({"k\x1b[2J": kinds, "x": normal(500, 1)[:, 0]}).write_csv("a.csv")
    out = cli("scan", "a.csv").out
    assert "\x1b" not in out
    assert r"\x1b]0;owned\x07[bold red]x" in out


def test_a_folder_of_images_with_some_that_cannot_be_read(cli, monkeypatch):
    Path("photos/deeper").mkdir(parents=True)
    for index, pixels in enumerate(rings(60, odd=1)):
        Image.fromarray(pixels).resize((24 + index % 3, 24)).save(f"photos/deeper/{index:02}.PNG")
    Path("photos/cut.png").write_bytes(Path("photos/deeper/00.PNG").read_bytes()[:80])
    Path("photos/text.jpg").write_text("no picture")
    Image.new("L", (200, 200)).save("photos/huge.bmp")
    monkeypatch.setattr(pictures, "MAX_PIXELS", 30_000)
    assert "cut.png is unreadable" in cli("scan", "photos", "-o", "out.csv", "--save", "m").out
    out = pl.read_csv("out.csv")
    assert Path(out.filter(outlier_rank=1)["path"].item()) == Path("deeper/59.PNG")
    causes = out.filter(pl.col("outlier_score").is_null())["reason"].str.head(9).to_list()
    assert (len(out), causes) == (63, ["unreadabl", "too large", "unreadabl"])
    assert "fitted on images" in cli("score", "m", "out.csv").error
    cli("score", "m", "photos", "-o", "again.csv")
    assert pl.read_csv("again.csv").equals(out)


def test_the_demo_runs_twice(cli):
    assert cli("demo").error is cli("demo").error is None
    assert pl.read_csv("outvote-demo/scored.csv").filter(customer_age=199)["is_outlier"].all()


def test_standard_input_without_pytorch_or_pandas():
    code = """
        import sys
        class Absent:
            def find_spec(self, name, *_):
                if name.split(".")[0] in ("torch", "pandas", "pyarrow", "transformers"):
                    raise ModuleNotFoundError(name)
        sys.meta_path.insert(0, Absent())
        from outvote.cli.main import main
        main()
    """
    result = run_python(code, "scan", "-", "--json", input=TABLE.write_csv())
    assert json.loads(result.stdout)["rows"] == 600, result.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, outvote.cli.main; print({'numpy', 'numba', 'polars'} & set(sys.modules))"
    assert run_python(code).stdout == "set()\n"


@pytest.mark.parametrize("name", ["plain", "caf\u00e9"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_output_has_a_byte_order_mark_only_if_its_input_has(cli, name, encoding):
    Path("in.csv").write_text(TABLE.rename({"gift": name}).write_csv(), encoding)
    cli("scan", "in.csv", "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf") == (encoding != "utf-8")
