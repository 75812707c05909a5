"""One file for each sort of fault. Every module here has `find(sample) -> Iterator[Fault]`."""
