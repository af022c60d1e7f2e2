"""Finding boxes where the user gives none."""

from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from pzsl.prediction.results import Scene
from pzsl.regions.model import RegionModel

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
_MOST_FOUND = 20


class Finder:
    """The detector `name`; else the run's own backbone, if that is one; else the default."""

    def __init__(self, name: str | None, regions: RegionModel | None) -> None:
        self._name, self._regions = name, regions

    def find(self, image: Image.Image, least: float) -> Scene:
        """The surest first."""
        boxes, names, confidences = self._detector.detect(image)
        boxes = np.clip(boxes, 0, image.size * 2).astype(np.float32)
        is_kept = (confidences >= least) & (boxes[:, :2] < boxes[:, 2:]).all(axis=1)
        order = [i for i in np.argsort(-confidences, kind="stable") if is_kept[i]][:_MOST_FOUND]
        return Scene(boxes[order], [names[i] for i in order], confidences[order])

    @cached_property
    def _detector(self) -> Any:
        own = self._regions.network if self._regions and not self._name else None
        if hasattr(own, "detect"):
            return own
        from pzsl.regions.hub_detector import HubDetector

        return HubDetector(self._name or (own and own.detector_name) or DEFAULT_DETECTOR)
