"""The changes to a table that are sure enough to be made without asking."""
