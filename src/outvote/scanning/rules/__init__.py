"""What the owner of a table states about it, in a TOML file."""
