"""Checks that look for one fault in many cells of a column, such as a placeholder."""
