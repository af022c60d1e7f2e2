"""Where a subject and an object lie relative to each other. Boxes are (pairs, 2, 4) corners."""

import numpy as np


def union_boxes(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2].min(axis=1), boxes[..., 2:].max(axis=1)], axis=1)


def with_unions(boxes: np.ndarray) -> np.ndarray:
    """(pairs, 3, 4): the subject, the object and their union."""
    return np.concatenate([boxes, union_boxes(boxes)[:, None]], axis=1)


def miss_image(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Which of (N, 4) boxes lie wholly outside an image of this width and height."""
    return np.any((boxes[:, :2] >= size) | (boxes[:, 2:] <= 0), axis=1)


def are_fractions(boxes: np.ndarray) -> bool:
    return bool(np.abs(boxes).max() < 1.5)


def pair_geometry(boxes: np.ndarray) -> np.ndarray:
    """(pairs, 17), unchanged by moving or scaling the image."""
    union = union_boxes(boxes)
    origin, extent = union[:, None, :2], union[:, None, 2:] - union[:, None, :2]
    starts, stops = boxes[..., :2], boxes[..., 2:]
    sizes, centres = stops - starts, (stops + starts) / 2
    areas = sizes.prod(axis=2)
    overlap = (stops.min(axis=1) - starts.max(axis=1)).clip(0).prod(axis=1, keepdims=True)
    parts = [
        (starts - origin) / extent,
        (stops - origin) / extent,
        (centres[:, 0] - centres[:, 1]) / extent[:, 0],
        np.log(sizes[:, 0] / sizes[:, 1]),
        np.log(sizes[..., 0] / sizes[..., 1]),
        overlap / areas,
        overlap / (areas.sum(axis=1, keepdims=True) - overlap),
    ]
    flat = [part.reshape(len(boxes), int(np.prod(part.shape[1:]))) for part in parts]
    return np.concatenate(flat, axis=1, dtype=np.float32)
