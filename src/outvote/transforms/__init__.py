"""Scalings and projections of numbers."""
