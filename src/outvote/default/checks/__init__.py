"""Tests of single cells: for the one wrong value that an average over all columns would dilute.

Every test measures in deviations, roughly those of a Gaussian, and can put a result into words.
Features are numbered through the schema's numbers and then its categories.
"""
