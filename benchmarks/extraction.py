"""`data extract` against a plain float32 torchvision loop, on the photos of VRD.

    python benchmarks/extraction.py VRD_FOLDER [--weights FILE] [--rounds 2]

Without weights, an ImageNet ResNet-50 stands under a seeded pyramid and box head. Both sides load
their model inside the timing, and get the same distinct boxes. Only ours writes its features.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from torchvision.models import detection
from torchvision.models.detection._utils import overwrite_eps
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.transforms.functional import to_tensor

import graphstore
from cluster.rank import best_device
from pzsl.data.images import read_image
from pzsl.data.prepare import prepare
from pzsl.data.reading import Reading
from pzsl.regions.backbone import Backbone
from pzsl.regions.extract import extract
from pzsl.regions.store import RegionIndex, map_regions


def frozen_detector():
    return detection.FasterRCNN(resnet_fpn_backbone(backbone_name="resnet50", weights=None), 91)


def stand_in_weights(file):
    torch.manual_seed(0)
    model = frozen_detector()
    body = safetensors.torch.load_file(
        hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors")
    )
    for name in body:
        if name.endswith("running_var"):
            body[name] += 1e-5  # COCO's layers have no epsilon.
    model.backbone.body.load_state_dict({k: v for k, v in body.items() if not k.startswith("fc.")})
    torch.save(model.state_dict(), file)
    return file


@torch.inference_mode()
def plain_loop(dataset, photos, weights):
    model, index, device = frozen_detector(), RegionIndex(dataset), best_device()
    model.load_state_dict(torch.load(weights, weights_only=True))
    overwrite_eps(model, 0.0)
    heads, features = model.eval().to(device).roi_heads, []
    for number, name in enumerate(dataset.images):
        photo = read_image(photos / name)
        inside = index.boxes[index.of_image(number)].clip(0, photo.size * 2)
        boxes = {"boxes": torch.tensor(inside, dtype=torch.float32, device=device)}
        batch, (scaled,) = model.transform([to_tensor(photo).to(device)], [boxes])
        pooled = heads.box_roi_pool(
            model.backbone(batch.tensors), [scaled["boxes"]], batch.image_sizes
        )
        features.append(heads.box_head(pooled).cpu())
    return torch.cat(features).numpy()


def ours(dataset, photos, weights):
    extract(dataset, photos, Backbone(weights=weights), overwrite=True)
    return map_regions(dataset).values.astype(np.float32)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vrd", type=Path)
    parser.add_argument("--weights", type=Path, help="COCO_V1's .pth")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch, photos = Path(name), options.vrd / "images"
        graph = graphstore.build_wordnet(scratch / "wordnet.zarr")
        dataset = prepare(options.vrd, graph, scratch / "data", Reading(images=photos))
        weights = options.weights or stand_in_weights(scratch / "weights.pth")
        for _ in range(options.rounds):
            rates, features = [], []
            for side in plain_loop, ours:
                start = time.perf_counter()
                features.append(side(dataset, photos, weights))
                rates.append(len(dataset.images) / (time.perf_counter() - start))
            errors = np.linalg.norm(features[1] - features[0], axis=1)
            print(
                f"{len(dataset.images)} images, {len(errors):,} regions: plain {rates[0]:.3f} "
                f"images/s, ours {rates[1]:.3f}, {rates[1] / rates[0]:.2f}x; largest relative "
                f"error of a region {(errors / np.linalg.norm(features[0], axis=1)).max():.1e}",
                flush=True,
            )


if __name__ == "__main__":
    main()
