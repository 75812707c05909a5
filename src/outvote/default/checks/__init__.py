"""Checks of cells. A check is a model of one column, and says how surprising each cell is."""

from outvote.default.checks.check import Fitter
from outvote.default.checks.extremes import fit_extremes
from outvote.default.checks.fillers import fit_fillers
from outvote.default.checks.missing import fit_blanks, fit_strays
from outvote.default.checks.patterns import fit_patterns
from outvote.default.checks.rare import fit_pairings, fit_rare_levels
from outvote.default.checks.relations import fit_relations
from outvote.default.checks.reports import fit_reports
from outvote.default.checks.rules import fit_rules
from outvote.default.checks.spellings import fit_spellings

# In the order of fitting. Numbers that fail an earlier check are hidden from the later ones.
FITTERS: list[Fitter] = [
    fit_blanks,
    fit_strays,
    fit_fillers,
    fit_extremes,
    fit_relations,
    fit_reports,
    fit_rules,
    fit_spellings,
    fit_patterns,
    fit_rare_levels,
    fit_pairings,
]
