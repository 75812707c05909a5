"""One exact neighbour search, and the detectors that rest on it."""
