"""Rows in context: each value beside its own entity's, and beside its neighbours in time."""
