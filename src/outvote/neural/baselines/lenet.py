"""The LeNet settings that DeepSVDD and RDA share."""

from typing import Any

from outvote.core.validation import check_choice, check_count


def uses_lenet(model: Any, by_default: bool) -> bool:
    choice = check_choice("network", model.network, ("auto", "dense", "lenet"))
    if choice == "lenet" and model.image_shape_ is None:
        raise ValueError('network="lenet" needs images: (rows, height, width, optional channels)')
    return by_default if choice == "auto" else choice == "lenet"


def build_lenet(model: Any, slope: float) -> Any:
    from outvote.neural.baselines.networks import lenet_autoencoder

    if check_count("code_size", model.code_size) % 16:
        raise ValueError(f"code_size must be a multiple of 16; got {model.code_size}")
    usual = 8 if model.image_shape_[2] == 1 else 16
    channels = check_count("channels", usual if model.channels is None else model.channels)
    return lenet_autoencoder(model.image_shape_, channels, model.code_size, slope)
