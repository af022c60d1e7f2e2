"""Box clean-up: one box for a thing that several annotators each drew."""

import numpy as np

from graphstore.sampling.kernel import kernel

_ANY_NAME_IOU, _SAME_NAME_IOU = 0.9, 0.6


def merged_boxes(
    images: np.ndarray, names: np.ndarray, boxes: np.ndarray, nested: bool
) -> np.ndarray:
    """Each of the (N, 4) boxes, or the larger one that it merges into.

    Boxes merge at an IoU over 0.9. With the same name they merge over 0.6, or if `nested`
    and one lies within the other.
    """
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    order = np.lexsort((names, *boxes.T, -areas, images))
    merged = np.empty_like(boxes)
    merged[order] = _merge(images[order], names[order], boxes[order].astype(np.float64), nested)
    return merged


@kernel
def _merge(images: np.ndarray, names: np.ndarray, boxes: np.ndarray, nested: bool) -> np.ndarray:
    """Earlier boxes are already merged, so a chain of overlaps cannot creep across the image."""
    first = 0
    for i in range(len(boxes)):
        if images[i] != images[first]:
            first = i
        x1, y1, x2, y2 = boxes[i]
        area, best, best_iou = (x2 - x1) * (y2 - y1), i, 0.0
        for j in range(first, i):
            left, top, right, bottom = boxes[j]
            width, height = min(x2, right) - max(x1, left), min(y2, bottom) - max(y1, top)
            shared = max(0.0, width) * max(0.0, height)
            iou = shared / (area + (right - left) * (bottom - top) - shared)
            is_alike = names[i] == names[j] and (
                iou > _SAME_NAME_IOU or (nested and shared == area)
            )
            if (is_alike or iou > _ANY_NAME_IOU) and iou > best_iou:
                best, best_iou = j, iou
        boxes[i] = boxes[best]
    return boxes
