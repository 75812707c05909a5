"""Checks across rows. What needs other rows belongs to a scan, and not to the `Detector`."""

from outvote.pipeline.across.context.survey import Context
from outvote.pipeline.across.duplicates import Duplicates
from outvote.pipeline.across.gate.batch import Gate
from outvote.pipeline.across.survey import Survey

# In the order in which they conclude. Each sees the scores that the earlier ones left.
SURVEYS: list[type[Survey]] = [Gate, Context, Duplicates]
