"""Statistics on plain arrays. Nothing here knows of a table or a model."""
