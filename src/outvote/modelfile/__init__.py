"""Model files: their container, the classes that they may hold, and older formats."""
