"""Raw tables: what each column is, and its cells as numbers and codes."""
