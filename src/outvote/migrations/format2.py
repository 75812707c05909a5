"""From format 2 to format 3, in which a table's model is a graph of operators."""

from typing import Any

import numpy as np

from outvote.checks.cells.model import CellModel
from outvote.default.table_model import TableModel
from outvote.migrations import tests1
from outvote.migrations.checks2 import Checklist
from outvote.migrations.old import Old, as_log_odds
from outvote.modelfile.manifest import Saved
from outvote.operators.ensemble import NAMES, Members, RowVotes, blend, detector_votes, raw_votes
from outvote.operators.graph import call, feature
from outvote.operators.matrices import Mapped, Scored

# A class's new name, and those of its fields.
_RENAMED: dict[str, tuple[str, dict[str, str]]] = {
    "Form": ("Transform", {}),
    "Jury": ("StagedEnsemble", {"panel": "plan"}),
    "Noise": ("ModeTails", {"stretches": "modes"}),
    "Portrait": ("Histogram", {}),
    "Profile": ("Profile", {"portraits": "histograms"}),
    "Tallied": ("HistogramScore", {"tallies_": "histograms_"}),
    "Tallies": ("Histograms", {}),
}


def upgrade(saved: Saved) -> Any:
    match saved.name:
        case "TableModel" | "MethodModel":
            return _table_model(Old(saved))
        case "JuryAndCells" | "MethodAndCells":  # as format 1 left them
            return tests1.table_model(Old(saved))
        case "Past":  # events follow the current release, so its standards for them are dropped
            return Saved(saved.name, {k: v for k, v in saved.state.items() if k != "standards"})
        case "Interval":
            return Saved(saved.name, saved.state | {"heeds_zones": False})
    name, fields = _RENAMED.get(saved.name, (saved.name, {}))
    return Saved(name, {fields.get(key, key): value for key, value in saved.state.items()})


def _table_model(old: Old) -> TableModel:
    schema, checklist = old.built("schema"), Checklist(old.checklist)
    design, profile = old.design, old.built("learnt")
    columns = [checklist.number(*pair) for pair in zip(design.numbers, design.levels, strict=True)]
    columns += [call("one_hot", feature(index), count) for index, count in design.flags]
    X, judged = call("stack", *columns), [*design.numbers, *(index for index, _ in design.flags)]
    checks, ratios = checklist.checks(schema), checklist.ratios
    faults = call("stack", *ratios)
    cells = CellModel(checks, as_log_odds(schema, checks, ratios), *checklist.usual())
    if profile:
        tied = [bool(each.features[1:]) for each in checks]
        profile = type(profile)(profile.histograms, profile.failures[tied])
    if old.class_name == "MethodModel":
        X, method = Mapped(old.built("scaling"))(X) if old.scaling else X, old.built("method")
        names, votes, score, _ = detector_votes(method, X)
        return TableModel(
            schema, cells, profile, score, score, judged, names, votes, None, X, faults, method
        )
    worst = call("row_max", faults)
    ensemble = RowVotes([], None, call("zeros", worst), call("stack", worst))
    if old.jury:
        is_learnt = old.jury.class_name == "LearntJury"
        ensemble = (
            _learnt(old.jury, X, design) if is_learnt else detector_votes(old.built("jury"), X)
        )
    row_score, mix = old.built("cutoff").apply(ensemble.score), old.blend
    final = blend(
        row_score, worst, mix.slope, mix.jury_weight, mix.step, mix.cell_weight, mix.growth
    )
    judges = judged, ensemble.names, ensemble.votes, worst, ensemble.places, faults
    return TableModel(schema, cells, profile, final, row_score, *judges)


def _learnt(old: Old, X: Any, design: Old) -> RowVotes:
    width, voters = len(design.numbers), old.voters
    numbers, flags = (
        call("columns", X, each)
        for each in np.split(np.arange(width + sum(n + 1 for _, n in design.flags)), [width])
    )
    kept = ("log_pool", "rank_pool", "locality", "floor", "core", "neighbours")
    members = Members(
        first_stage=voters.built("scouting"),
        ellipsoids=[(each.axes, each.origins) for each in voters.ellipsoids],
        direction=(voters.direction.axes, voters.direction.origins),
        **{name: voters.built(name) for name in kept},
    )
    votes, places = raw_votes(
        numbers, old.built("views"), old.built("narrowing"), members, old.built("tallies")
    )
    names = [*NAMES, *["categories"] * bool(old.categories)]
    if old.categories:
        votes, places = (
            call("stack", votes, Scored(old.built("categories"))(flags)),
            call("stack", places, flags),
        )
    z_scores = Mapped(old.built("scaling"))(votes)
    return RowVotes(names, z_scores, old.built("combiner_")(z_scores), places)
