"""Which frozen network makes the features, and the files that hold it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from graphstore import InputError
from workers.hub import loading_model

FASTER_RCNN = "faster-rcnn"
_HUB_FILES = ["*.json", "*.safetensors"]


@dataclass(frozen=True, kw_only=True)
class Backbone:
    """`name` is `FASTER_RCNN`, or a hub model's name or folder.

    `weights` are Faster R-CNN's, or None for COCO's. With `maps`, a region is a 7x7 map.
    """

    name: str = FASTER_RCNN
    weights: Path | None = None
    short_side: int = 800
    maps: bool = False

    def __post_init__(self) -> None:
        if self.weights and self.name != FASTER_RCNN:
            raise InputError("--weights is for Faster R-CNN; a hub backbone brings its own")
        if self.weights and not self.weights.is_file():
            raise InputError(f"{self.weights}: no such weights file")
        # Workers start in another folder.
        object.__setattr__(self, "weights", self.weights and self.weights.absolute())
        if self.local_files and not self.weights:
            object.__setattr__(self, "name", str(Path(self.name).absolute()))

    @classmethod
    def saved(cls, folder: Path, settings: dict[str, Any]) -> Self:
        """From a copy of its `files`, and its `settings`."""
        weights = next(folder.glob("weights.*"), None)
        if not (weights or (folder / "config.json").exists()):
            raise InputError(f"{folder}: lacks the backbone; copy the whole of the run's folder")
        name = FASTER_RCNN if weights else str(folder)
        return cls(name=name, weights=weights, **settings)

    @property
    def settings(self) -> dict[str, Any]:
        return {"short_side": self.short_side, "maps": self.maps}

    @property
    def local_files(self) -> list[Path]:
        is_folder = self.name != FASTER_RCNN and Path(self.name).is_dir()
        return [self.weights] if self.weights else [Path(self.name)] * is_folder

    def files(self) -> dict[str, Path]:
        """By the names that a copy gives them. What is not here is downloaded."""
        if self.name == FASTER_RCNN:
            file = self.weights or _coco_weights()
            return {f"weights{file.suffix or '.pth'}": file}
        folder = Path(self.name)
        if not folder.is_dir():
            from huggingface_hub import snapshot_download

            with loading_model(self.name):
                folder = Path(snapshot_download(self.name, allow_patterns=_HUB_FILES))
        if not any(folder.glob("*.safetensors")):
            raise InputError(f"{self.name}: has no weights in safetensors files")
        return {file.name: file for each in _HUB_FILES for file in sorted(folder.glob(each))}

    def load(self) -> Any:
        if self.name == FASTER_RCNN:
            from pzsl.regions.faster_rcnn import FasterRcnnRegions

            (weights,) = self.files().values()
            return FasterRcnnRegions(weights, self.short_side, self.maps)
        from pzsl.regions.hub_backbone import HubRegions

        return HubRegions(self.name, self.short_side, self.maps)


def _coco_weights() -> Path:
    import torch
    from torchvision.models import detection

    weights = detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1
    file = Path(torch.hub.get_dir(), "checkpoints", weights.url.rpartition("/")[2])
    try:
        if not file.exists():
            weights.get_state_dict(check_hash=True, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"{weights.url}: cannot download the COCO weights ({error}). Pass that file as "
            "--weights, or use a hub model: --backbone facebook/detr-resnet-50"
        ) from None
    return file
