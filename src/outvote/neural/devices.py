"""Which device trains a network."""

from outvote.core.extras import has_extra, require_extra


def choose_device(device: str, worthwhile: bool) -> str:
    """ "cpu", or the name of a CUDA device. "auto" takes CUDA only for a worthwhile job."""
    if not isinstance(device, str) or device.partition(":")[0] not in ("auto", "cpu", "cuda"):
        raise ValueError(f'device must be "auto", "cpu", "cuda" or "cuda:N"; got {device!r}')
    if device == "cpu" or (device == "auto" and not (worthwhile and has_extra("torch"))):
        return "cpu"
    require_extra("torch", f"device={device!r}")
    import torch

    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if not torch.cuda.is_available():
        raise ValueError(f"device={device!r}, but PyTorch finds no CUDA device")
    return device


def has_bfloat16(device: str) -> bool:
    """Before Ampere, as on a T4, CUDA only emulates it, and is faster in float32."""
    import torch

    return torch.cuda.get_device_capability(device)[0] >= 8
