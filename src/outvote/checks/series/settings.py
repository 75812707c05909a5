"""What it takes for an event, as far as several modules need it. Lengths are in rows."""

LEAST_SERIES = 24  # fewer rows show a level, but no trend
NEARBY = 7  # the neighbours whose median a spike leaves
LEVEL_ROWS = 257  # and those whose median is the level
SHIFTS = (13, 33, 97)  # on each side of a shift
HABIT = 8  # so many separate peaks of one height are a habit
HABIT_ENTITIES = 0.1  # and so is what this share of the entities does
LONGER = 4.0  # times a habitual gap, or run of one value, is news
HEAVINESS = 0.35  # the Pareto shape of a spiky series' tail beyond its own length
