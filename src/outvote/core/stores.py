"""Objects in S3, Google Cloud Storage and Azure, through fsspec and with its usual credentials."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from secrets import token_hex
from typing import Any

from outvote.core.extras import require_extra
from outvote.core.passwords import hiding

EXTRAS = {"s3": "s3", "gs": "gcs", "az": "azure", "abfs": "azure", "abfss": "azure"}  # by scheme
_ADDRESS = re.compile(rf"({'|'.join(EXTRAS)}):/+(.*)", re.DOTALL)
_CREDENTIALS = re.compile(r"[^/]*:.*@|.*\?.*=", re.DOTALL)
_SECRET_NAME = re.compile(r"(AWS|AZURE|GOOGLE|GCS|FSSPEC).*(KEY|SECRET|TOKEN|PASSWORD|_STRING)")


def address_of(path: str | os.PathLike[str]) -> str | None:
    """Such as `s3://bucket/key`, also from a `Path`, which keeps one slash. None for a file."""
    text = path.as_posix() if isinstance(path, PurePath) else os.fspath(path)
    if not (found := _ADDRESS.fullmatch(text)):
        return None
    scheme, rest = found.groups()
    if _CREDENTIALS.match(rest):
        raise ValueError(
            f"an address should read {scheme}://bucket/path; "
            "its credentials belong in the environment or in the store's own settings"
        )
    if not rest:
        raise ValueError(f"{scheme}:// names no bucket")
    return f"{scheme}://{rest}"


def shown(path: str | os.PathLike[str]) -> str:
    """A file or an address, for a message."""
    return address_of(path) or os.fspath(path)


def hiding_keys() -> hiding:
    """For a block that talks to a store. Each client has errors of its own, so all are caught."""
    secrets = (value for name, value in os.environ.items() if _SECRET_NAME.match(name))
    return hiding(secrets, (Exception,))


@contextmanager
def reaching(address: str) -> Iterator[Any]:
    """The store's file system. What goes wrong in the block becomes a `ValueError`."""
    scheme = address.partition(":")[0]
    require_extra(EXTRAS[scheme], f"An address with {scheme}://")
    import fsspec

    with hiding_keys():
        try:
            store = fsspec.filesystem("abfs" if EXTRAS[scheme] == "azure" else scheme)
            store.invalidate_cache()
            yield store
        except FileNotFoundError as error:
            raise ValueError(f"{address}: no such bucket or object") from error
        except PermissionError as error:  # whose text may repeat a key
            raise ValueError(f"{address}: access was refused; check the credentials") from error
        except Exception as error:
            cause = re.sub(r"\?\S+", "", str(error).partition("\n")[0])  # a signed URL's secret
            raise ValueError(f"{address}: {cause or type(error).__name__}") from error


def download(address: str, folder: Path) -> Path:
    """A copy of the object, under its own name."""
    copy = folder / (PurePath(address).name.removeprefix("..") or "input")
    with reaching(address) as store:
        store.get_file(address, str(copy))
    return copy


def upload(path: Path, address: str) -> None:
    """A store shows an object only once all of it has come.

    A file from the store's `open` would not do: closing it publishes whatever it holds.
    """
    with reaching(address) as store:
        store.put_file(str(path), address)


def check_writable(address: str) -> None:
    """Refuse a folder, or a place that takes no objects. Only writing can show that."""
    with reaching(address) as store:
        if not address.partition("://")[2].partition("/")[2].strip("/") or store.isdir(address):
            raise ValueError("it is a folder; name a file")
        store.pipe_file(probe := hidden_beside(address), b"")
        with suppress(PermissionError):  # some may add objects, but not delete them
            store.rm_file(probe)


def hidden_beside(address: str) -> str:
    folder, _, name = address.rpartition("/")
    return f"{folder}/.{name[:100]}.{token_hex(4)}.partial"
