"""Work that is refused before it starts. The rules read shapes alone, so they hold anywhere."""

MAX_BYTES = 16e9  # in the arrays of one fit
MAX_PRODUCTS = 1e15  # more than an hour of multiplications on two fast cores


def refuse_excess(what: str, way_out: str, *, size: float = 0, products: float = 0) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{what} would need {size / 1e9:,.0f} GB of memory; {way_out}")
    if products > MAX_PRODUCTS:
        raise ValueError(f"{what} would take hours; {way_out}")
