"""Features from a pretrained network, by way of transformers."""

from functools import lru_cache

import numpy as np
import torch
import transformers

from outvote.core.cudnn import exact_convolutions

_BATCH = {"cpu": 16, "mps": 64, "cuda": 128}
_SMALL_SIDE = 112  # enlarging a thumbnail any further only costs time


def _fastest_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _require_safetensors(name: str) -> None:
    """Finding none, transformers would ask the Hub to convert the model, in a public request."""
    try:
        transformers.utils.cached_file(name, transformers.utils.SAFE_WEIGHTS_NAME)
    except OSError as missing:
        try:
            transformers.utils.cached_file(name, transformers.utils.SAFE_WEIGHTS_INDEX_NAME)
        except OSError:
            raise missing from None


class Network:
    """A Hugging Face vision model, by name or from a local folder. None of its own code is run."""

    def __init__(self, name: str) -> None:
        transformers.utils.logging.disable_progress_bar()
        self._device = _fastest_device()
        try:
            _require_safetensors(name)
            model = transformers.AutoModel.from_pretrained(
                name, trust_remote_code=False, use_safetensors=True
            )
            self._settings = transformers.ImageProcessingMixin.get_image_processor_dict(name)[0]
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise OSError(f"cannot load the image network {name!r}: {cause}") from error
        # In bfloat16 it would be faster, but scores would differ from one machine to the next.
        self._model = getattr(model, "vision_model", model).to(self._device, torch.float32).eval()

    def side(self, small_images: bool) -> int:
        """The size at which to show it images."""
        if small_images and self._model.config.model_type.startswith("dinov2"):
            return _SMALL_SIDE
        size = self._settings.get("crop_size") or self._settings.get("size", 224)
        return int(min(size.values()) if isinstance(size, dict) else size)

    def features(self, images: np.ndarray) -> np.ndarray:
        """Batches are filled up to one size, so that an image is rounded alike in any of them."""
        size = _BATCH[self._device]
        mean, deviation = (
            255 * torch.tensor(self._settings.get(key, 0.5), device=self._device)
            for key in ("image_mean", "image_std")
        )
        results = []
        for start in range(0, len(images), size):
            batch = images.take(range(start, start + size), axis=0, mode="clip")
            pixels = (torch.from_numpy(batch).to(self._device) - mean) / deviation
            with torch.inference_mode(), exact_convolutions(self._device):
                hidden = self._model(pixel_values=pixels.permute(0, 3, 1, 2))[0]
            results.append(self._pool(hidden).cpu().numpy())
        return np.concatenate(results)[: len(images)]

    def _pool(self, hidden: torch.Tensor) -> torch.Tensor:
        if hidden.ndim == 4:
            return hidden.mean((2, 3))
        has_class_token = any(
            name.endswith(("cls_token", "class_embedding"))
            for name, _ in self._model.named_parameters()
        )
        return hidden[:, 0].clone() if has_class_token else hidden.mean(1)


load_network = lru_cache(maxsize=1)(Network)
