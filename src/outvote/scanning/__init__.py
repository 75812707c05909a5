"""`scan` and `score`: sample, fit, score in parts, and gather what was found."""
