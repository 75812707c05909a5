"""Table and image files, and scoring them in parts."""
