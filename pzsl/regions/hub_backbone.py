"""Region features from the last feature map of a pretrained model on the hub."""

import torch
from torch import nn
from torchvision.ops import roi_align
from torchvision.transforms import functional
from transformers import AutoImageProcessor, AutoModel

from graphstore import InputError
from workers.hub import loading_model

_ROI_SIZE = 7


class HubRegions(nn.Module):
    """A convolutional network, DETR's backbone, or a vision transformer.

    Transformers see the whole image at the square size they were trained on.
    """

    def __init__(self, name: str, short_side: int) -> None:
        super().__init__()
        with loading_model(name):
            model, report = AutoModel.from_pretrained(
                name, use_safetensors=True, output_loading_info=True, dtype=torch.float32
            )
            processor = AutoImageProcessor.from_pretrained(name)
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise InputError(f"{name}: has no weights for {missing[0]}")
        self._is_detr = model.config.model_type == "detr"
        self.model = model.backbone if self._is_detr else getattr(model, "vision_model", model)
        timm = getattr(processor, "data_config", None)
        self._mean = timm["mean"] if timm else processor.image_mean
        self._std = timm["std"] if timm else processor.image_std
        self._short_side = short_side
        config = getattr(self.model, "config", None)
        self._square, self._patch = None, getattr(config, "patch_size", None)
        if self._patch:
            self._square = getattr(config, "image_size", None)
        elif timm and hasattr(getattr(model.timm_model, "patch_embed", None), "img_size"):
            embedding = model.timm_model.patch_embed
            self._square, self._patch = timm["input_size"][1], embedding.patch_size[0]
        try:
            with torch.inference_mode():
                self.eval()._feature_map(torch.zeros(3, 64, 64))
        except (AttributeError, RuntimeError, TypeError, ValueError):
            raise InputError(f"{name}: gives no feature map that regions can be cut from") from None

    def forward(self, image: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
        """(3, H, W) in [0, 1] and (N, 4) pixel corners -> (N, dim): each ROI's 7x7 mean."""
        features = self._feature_map(image)
        scale = [features.shape[axis] / image.shape[axis] for axis in (-1, -2)]
        rois = [boxes * boxes.new_tensor(scale * 2)]
        # One bin of 7x7 samples is the mean of 7x7 bins of one.
        return roi_align(features, rois, 1, sampling_ratio=_ROI_SIZE, aligned=True).flatten(1)

    def _feature_map(self, image: torch.Tensor) -> torch.Tensor:
        if self._square:
            image = functional.resize(image, [self._square] * 2)
        else:
            longest = round(self._short_side * 1333 / 800)
            image = functional.resize(image, [self._short_side], max_size=longest)
        pixels = functional.normalize(image, self._mean, self._std)[None]
        if self._is_detr:
            return self.model(pixels, torch.ones_like(pixels[:, 0]))[-1][0]
        states = self.model(pixel_values=pixels).last_hidden_state
        if not (self._square and self._patch):
            return states
        side = self._square // self._patch
        return states[:, -side * side :].mT.unflatten(2, (side, side))
