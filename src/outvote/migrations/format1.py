"""From format 1 to format 2."""

from typing import Any

from outvote.modelfile.manifest import Saved, rewrite

_ADDED_IN_2: dict[str, dict[str, Any]] = {
    "Architecture": {"sigmoid": True},
    "Scaling": {"knee": 1e6},
    "NeighbourIndex": {"tolerance": 0.0, "tie_room": 20},
    "IntrusionBootstrap": {"bins_": 5},
    "RandNet": {"narrowest_": 3},
    "OUTRES": {"critical_": 1.63, "isolation": False},
    "GANomaly": {"standardise": False, "standard_": None},
    "DeepSVDD": {"narrowest": 1, "standardise": False, "standard_": None},
    **{name: {"margin": 1e-12} for name in ("Series", "Parallel")},
    **{
        name: {"tolerance": 0.0}
        for name in ("KNN", "LOF", "LogLOF", "NeighbourVote", "SampledDistance")
    },
}
_COLUMNS = {"number": "NumberColumn", "category": "CategoryColumn", "time": "TimeColumn"}
_NUMBERS = {"value": "Number", "duration": "Duration", "date": "Date"}
_CATEGORIES = {"value": "Category", "hour": "Hour", "weekday": "Weekday"}
_BFLOAT16_ROUNDING = 0.05  # between two machines' unit vectors of one photograph


def upgrade(saved: Saved) -> Saved:
    name, state = saved.name, saved.state | _ADDED_IN_2.get(saved.name, {})
    if "constant_" in state:  # a fitted normaliser
        state["limit_"] = 1e150
    match name:
        case "Scale":
            name, state = "Cutoff", {"typical": state["typical"], "limit": state["cutoff"]}
        case "Column":
            names_rows = state["why"] in ("an identifier", "a running number")
            # Its form was never learnt, so any identifier only names the rows.
            name = _COLUMNS.get(state.pop("kind"), "RunningNumber" if names_rows else "Unscored")
        case "Number":
            role, since = state.pop("role"), state.pop("since")
            name = "Interval" if since else _NUMBERS[role]
            state |= {"decimals": -1, "words": None} | ({"since": since} if since else {})
        case "Category":
            name = _CATEGORIES[state.pop("role")]
        case "Schema":
            found = {key: state.pop(key) for key in ("decimal", "date_order")}
            pairs = zip(found, state.pop("spelling_given"), strict=True)
            asked = {key: found[key] if given else None for key, given in pairs}
            state["features"] = state.pop("numbers") + state.pop("categories")
            state |= {"spelling": Saved("Spelling", found), "asked": Saved("Spelling", asked)}
        case "ROBOD" | "IndependentROBOD" if "networks_" in state:
            state["projection_"] = None
        case "Jury":
            state["members_"] = _tolerating(state["members_"], 1e-5 * state["n_features_in_"])
        case "TableModel" | "MethodModel":
            decimals = state["cells"].state.pop("decimals").tolist()
            for number, own in zip(state["schema"].state["features"], decimals, strict=False):
                number.state["decimals"] = own
            name = "JuryAndCells" if name == "TableModel" else "MethodAndCells"
            if "scale" in state:
                state["cutoff"] = state.pop("scale")
        case "VectorModel":
            state["cutoff"] = state.pop("scale")
            state["ramp"] = Saved("Ramp", {"slope": 3.0, "step": 0.6, "growth": 0.05})
            by_network = state["embedder"] and state["embedder"].state["network"]
            rounding = _BFLOAT16_ROUNDING if by_network else 1e-5 * state["examples"].shape[1]
            state = _tolerating(state, rounding) | {"names": None, "edges": None}
        case "Detector" if "model_" in state:
            state |= {"memory_": {}, "crowd_": None, "feedback_": None}
            for model in [state["model_"], *(state["calibration_"] or ())[:1]]:
                if model.name == "VectorModel" and "feature_names_in_" in state:
                    model.state["names"] = state["feature_names_in_"].tolist()
    return Saved(name, state)


def _tolerating(value: Any, tolerance: float) -> Any:
    def change(saved: Saved) -> Saved:
        own = {"tolerance": tolerance} if "tolerance" in saved.state else {}
        return Saved(saved.name, saved.state | own)

    return rewrite(value, change)
