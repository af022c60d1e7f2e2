"""Region features from the last feature map of a pretrained model on the hub."""

from collections.abc import Sequence

import torch
from torch import nn
from torchvision.ops import roi_align
from torchvision.transforms import functional
from transformers import AutoImageProcessor, AutoModel

from graphstore import InputError
from workers.hub import load_whole, loading_model

_ROI_SIZE = 7


class HubRegions(nn.Module):
    """A convolutional network, DETR's backbone, or a vision transformer.

    Transformers see the whole image at the square size they were trained on.
    """

    def __init__(self, name: str, short_side: int, maps: bool = False) -> None:
        super().__init__()
        model = load_whole(AutoModel, name)
        with loading_model(name):
            processor = AutoImageProcessor.from_pretrained(name)
        is_detector = any("ObjectDetection" in each for each in model.config.architectures or ())
        self.detector_name = name if is_detector else None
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
                states = self.eval()._states(torch.zeros(1, 3, *[self._square or 64] * 2))
            if states.ndim == 4:  # ConvNeXt has patches too, but takes any size.
                self._square = None
            _, channels, _, _ = self._as_maps(states).shape
        except (AttributeError, RuntimeError, TypeError, ValueError):
            raise InputError(f"{name}: gives no feature map that regions can be cut from") from None
        self.shape = (channels, _ROI_SIZE, _ROI_SIZE) if maps else (channels,)

    def prepare(
        self, image: torch.Tensor, boxes: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """(3, H, W) in [0, 1] and (N, 4) corners, as `forward` takes them."""
        fractions = boxes / boxes.new_tensor([image.shape[2], image.shape[1]] * 2)
        if self._square:
            image = functional.resize(image, [self._square] * 2)
        else:
            longest = round(self._short_side * 1333 / 800)
            image = functional.resize(image, [self._short_side], max_size=longest)
        return functional.normalize(image, self._mean, self._std), fractions

    def forward(self, images: torch.Tensor, boxes: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """(N, *shape) for each image: each ROI's 7x7 map, or its mean."""
        maps = self._as_maps(self._states(images))
        rois = [each * each.new_tensor([maps.shape[3], maps.shape[2]] * 2) for each in boxes]
        # One bin of 7x7 samples is the mean of 7x7 bins of one.
        bins, samples = (1, _ROI_SIZE) if len(self.shape) == 1 else (_ROI_SIZE, 1)
        features = roi_align(maps, rois, bins, sampling_ratio=samples, aligned=True)
        return list(features.reshape(-1, *self.shape).split(list(map(len, boxes))))

    def _states(self, pixels: torch.Tensor) -> torch.Tensor:
        if self._is_detr:
            return self.model(pixels, torch.ones_like(pixels[:, 0]))[-1][0]
        return self.model(pixel_values=pixels).last_hidden_state

    def _as_maps(self, states: torch.Tensor) -> torch.Tensor:
        if not (self._square and self._patch):
            return states
        side = self._square // self._patch
        return states[:, -side * side :].mT.unflatten(2, (side, side))
