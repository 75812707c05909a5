"""Makes the weights of the cell combiner again: `python -m training`. See docs/checks.md."""
