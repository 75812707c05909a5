"""The report of a sensitivity study, or of several on the same data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from outvote.core.atomic import replacing
from outvote.report.geometry import Axis, dots
from outvote.report.page import render_page
from outvote.sensitivity.results import Study
from outvote.wording.words import listed

_MOST_DOTS, _MOST_LISTED, _STRIP_HEIGHT = 2000, 200, 74
_NEGLIGIBLE = 0.0005  # an influence that the page shows as 0.000
_NEARLY = 0.9  # of the greatest influence, which counts as a tie


def write_study_report(studies: Sequence[Study], name: str, path: Path) -> None:
    summaries = [study.summary() for study in studies]
    labelled = all(study.labels is not None for study in studies)
    sections = [_section(*pair, labelled) for pair in zip(studies, summaries, strict=True)]
    strips = _strips(studies, summaries) if labelled else None
    page = render_page(
        "study.html",
        ["compare", "table"],
        name=Path(name).name or name,
        sections=sections,
        strips=strips,
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _padded(values: Any) -> list[float]:
    margin = 0.04 * float(np.ptp(values)) + 0.002
    return [float(np.min(values)) - margin, float(np.max(values)) + margin]


def _aurocs(summary: dict[str, Any]) -> dict[str, float]:
    names = (key for key in summary if key.endswith("_auroc") and key != "std_auroc")
    return {key.removesuffix("_auroc"): summary[key] for key in names if summary[key] is not None}


def _strips(studies: Sequence[Study], summaries: list[dict[str, Any]]) -> dict[str, Any]:
    """A strip for each method: a dot for each configuration, under its quartiles and marks."""
    marks = [*map(_aurocs, summaries)]
    x = Axis(_padded([value for each in marks for value in each.values()]), 150, 1060)
    rng = np.random.default_rng(0)
    rows = []
    for index, (study, own) in enumerate(zip(studies, marks, strict=True)):
        y, each = _STRIP_HEIGHT * (index + 0.5), study.auroc.mean(axis=1)[:_MOST_DOTS]
        places = {key: x(value) for key, value in own.items()}
        rows.append(
            {
                "method": study.method,
                "y": y,
                "at": places,
                "dots": dots(x(each), rng.uniform(y - 20, y + 20, len(each)).round()),
            }
        )
    return {"x": x, "rows": rows, "height": _STRIP_HEIGHT * len(rows)}


def _section(study: Study, summary: dict[str, Any], labelled: bool) -> dict[str, Any]:
    agreement, seconds = study.top_agreement(), study.seconds.mean(axis=1)
    quality = study.auroc.mean(axis=1) if labelled else agreement
    order = np.argsort(-quality, kind="stable")[:: 1 + len(quality) // _MOST_LISTED]
    runs = [
        {
            "config": study.configs[i],
            "auroc": quality[i],
            "agreement": agreement[i],
            "seconds": seconds[i],
        }
        for i in order
    ]
    section = {
        "summary": summary,
        "verdict": _verdict(summary["influence"]),
        "listed": runs,
        "names": sorted({n for each in study.configs for n in each}),
    }
    if labelled:
        section["growth"] = _growth(summary["auroc_by_size"])
        section["cost"] = _cost(seconds, quality, summary["hyper_ensemble_auroc"])
    return section


def _growth(curve: list[dict[str, float]]) -> dict[str, Any]:
    """An ensemble's AUROC as it gains members, in a band of one deviation."""
    sizes, means, spreads = np.array([(p["size"], p["mean"], p["deviation"]) for p in curve]).T
    low, high = means - spreads, means + spreads
    x, y = Axis(sizes, 52, 508, "log"), Axis(_padded([low, high]), 262, 14)
    band = _points(x(np.r_[sizes, sizes[::-1]]), y(np.r_[high, low[::-1]]))
    return {"x": x, "y": y, "line": _points(x(sizes), y(means)), "band": band}


def _cost(seconds: np.ndarray, aurocs: np.ndarray, whole: float) -> dict[str, Any]:
    """Each configuration's AUROC against its time, and the `whole` ensemble's."""
    x = Axis([0.8 * seconds.min(), 1.3 * seconds.sum()], 52, 508, "log")
    y = Axis(_padded(np.r_[aurocs, whole]), 262, 14)
    each = dots(x(seconds[:_MOST_DOTS]), y(aurocs[:_MOST_DOTS]))
    return {"x": x, "y": y, "dots": each, "ensemble": (x(seconds.sum()), y(whole))}


def _verdict(influence: dict[str, float]) -> str:
    """Which hyperparameter matters most. The `influence` is in falling order."""
    own = {name: amount for name, amount in influence.items() if name != "seed"}
    if not own:
        return "no hyperparameter was varied"
    if (most := max(own.values())) < _NEGLIGIBLE:
        return "no hyperparameter changes the ranking"
    leaders = [name for name in own if own[name] >= _NEARLY * most]
    if len(own) == 1:
        text = f"{leaders[0]} matters most, as the only hyperparameter that was varied"
    elif len(leaders) > 1:
        text = f"{listed(leaders)} matter most, and about equally"
    else:
        text = f"{leaders[0]} matters most, ahead of {[*own][1]}"
    return text + ", but the seed alone matters more" * (influence.get("seed", 0) > most)


def _points(xs: list[float], ys: list[float]) -> str:
    return " ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True))
