"""Boxes from an object detector on the hub."""

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from cluster.rank import best_device
from workers.hub import load_whole, loading_model


class HubDetector:
    def __init__(self, name: str) -> None:
        self._model = load_whole(AutoModelForObjectDetection, name).eval()
        self._model.to(best_device(), memory_format=torch.channels_last)
        with loading_model(name):
            self._processor = AutoImageProcessor.from_pretrained(name)

    @torch.inference_mode()
    def detect(self, image: Image.Image) -> tuple[np.ndarray, list[str], np.ndarray]:
        """Corners, names and confidences."""
        outputs = self._model(**self._processor(image, return_tensors="pt").to(best_device()))
        (found,) = self._processor.post_process_object_detection(outputs, 0, [image.size[::-1]])
        names = [self._model.config.id2label[label] for label in found["labels"].tolist()]
        return found["boxes"].cpu().numpy(), names, found["scores"].cpu().numpy()
