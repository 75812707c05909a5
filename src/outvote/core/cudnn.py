"""Convolutions on CUDA that give the same result as on any other device."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_in_use = threading.RLock()


@contextmanager
def exact_convolutions(device: str) -> Iterator[None]:
    """Repeatable, and in float32 where cuDNN would round to TF32.

    Its flags belong to the process, so callers take turns.
    """
    if not device.startswith("cuda"):
        yield
        return
    flags = {"benchmark": False, "deterministic": True, "allow_tf32": False}
    with _in_use, torch.backends.cudnn.flags(enabled=True, **flags):
        yield
