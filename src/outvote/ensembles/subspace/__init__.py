"""Ensembles that search for the subspaces in which outliers show."""
