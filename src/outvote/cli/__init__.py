"""The command line. It imports what a command needs only once that command runs."""
