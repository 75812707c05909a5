"""Optional dependencies."""

from importlib.util import find_spec

_MODULES = {
    "torch": ["torch"],
    "vision": ["torch", "transformers"],
    "dask": ["distributed"],
    "duckdb": ["duckdb"],
    "database": ["sqlalchemy"],
    "s3": ["s3fs"],
    "gcs": ["gcsfs"],
    "azure": ["adlfs"],
    "delta": ["deltalake"],
    "iceberg": ["pyiceberg", "pyarrow"],
}


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def require_extra(extra: str, user: str, otherwise: str = "") -> None:
    if not has_extra(extra):
        raise ImportError(
            f"{user} needs outvote's {extra} extra: "
            f'run `pip install ".[{extra}]"` in a clone of outvote{otherwise}'
        )
