"""The default detector: its members, its cut-off and its reasons."""
