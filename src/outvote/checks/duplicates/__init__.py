"""Records that were entered more than once, exactly or with differences."""
