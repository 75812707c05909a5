"""Sources of rows, and writers of results. Nothing here knows of a model."""
