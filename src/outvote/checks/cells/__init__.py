"""Checks of cells, and the learnt combiner that turns their measurements into a probability."""
