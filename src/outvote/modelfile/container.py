"""Model files: safetensors, holding a JSON manifest and its arrays under one checksum."""

import hashlib
import json
import os
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from outvote.core.atomic import replacing
from outvote.core.stores import address_of, download
from outvote.modelfile.manifest import build, encode, parse, rewrite

FORMAT_VERSION = 3
MAX_MODEL_BYTES = 4 * 2**30


class ModelFileError(ValueError):
    """The file is damaged, foreign, too large or from a newer version."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    tree, arrays = encode(model)
    arrays["manifest"] = np.frombuffer(json.dumps(tree, separators=(",", ":")).encode(), np.uint8)
    if sum(each.nbytes + 200 for each in arrays.values()) > MAX_MODEL_BYTES:
        raise ModelFileError(f"{path}: the model is over the limit of 4 GiB; fit it on fewer rows")
    header = {"format": "outvote", "version": str(FORMAT_VERSION), "sha256": checksum(arrays)}
    with replacing(path) as file:
        file.write(serialise(arrays, header))


def load(path: str | os.PathLike[str]) -> Any:
    """The detector that `save` wrote. No code in the file is ever run."""
    if address := address_of(path):
        with tempfile.TemporaryDirectory(prefix="outvote-") as folder:
            return load(download(address, Path(folder)))
    with Path(path).open("rb") as opened:
        if os.fstat(opened.fileno()).st_size > MAX_MODEL_BYTES:
            raise ModelFileError(f"{path} is over the limit of 4 GiB for a model file")
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            version = _read_version(header, path)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        raise ModelFileError(f"{path} is damaged, or is not an outvote model file") from error
    if header.get("sha256") != checksum(arrays):
        raise ModelFileError(f"{path} is damaged: its checksum does not match")
    try:
        parsed = parse(json.loads(arrays["manifest"].tobytes()), arrays)
        for older in range(version, FORMAT_VERSION):  # by name, as classes are: they lie above this
            parsed = rewrite(parsed, import_module(f"outvote.migrations.format{older}").upgrade)
        model = build(parsed)
        if not model.__sklearn_is_fitted__():
            raise ValueError("it holds no fitted detector")
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ModelFileError(f"{path} is damaged: {error}") from error
    return model


def fingerprint(model: Any) -> str:
    """A digest that changes whenever the model does."""
    tree, arrays = encode(model)
    whole = json.dumps(tree, sort_keys=True) + checksum(arrays)
    return hashlib.sha256(whole.encode()).hexdigest()


def checksum(arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _read_version(header: dict[str, str], path: object) -> int:
    version = header.get("version", "")
    if header.get("format") != "outvote" or not version.isdecimal() or not int(version):
        raise ModelFileError(f"{path} is not an outvote model file")
    if int(version) > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, and this outvote reads up to {FORMAT_VERSION}; "
            "upgrade outvote"
        )
    return int(version)
