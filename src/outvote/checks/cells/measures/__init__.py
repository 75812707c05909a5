"""One file for each check of cells. Every module here has `fit(training) -> list[Check]`."""
