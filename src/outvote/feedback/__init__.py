"""Learning from rows that the user has marked real or fine."""
