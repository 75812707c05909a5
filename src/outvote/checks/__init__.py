"""Checks measure cells, rows, series and batches, and return `Evidence`. They decide nothing."""
