"""Ensembles: create members, normalise their scores, combine them."""
