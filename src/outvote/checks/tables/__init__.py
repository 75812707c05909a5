"""Checks between tables: keys that point nowhere, and totals that disagree with their lines."""
