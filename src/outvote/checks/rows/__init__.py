"""Checks of whole rows: the ensembles that judge each row alone, and duplicates."""
