import json
import pathlib

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from torchvision.models import detection
from torchvision.models.detection._utils import overwrite_eps
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.transforms.functional import to_tensor

from graphstore import InputError
from pzsl import demo
from pzsl.data.images import read_image
from pzsl.data.prepare import prepare
from pzsl.regions import extract as extraction
from pzsl.regions.extract import extract
from pzsl.regions.faster_rcnn import FasterRcnnRegions
from pzsl.regions.hub_backbone import HubRegions
from pzsl.regions.model import RegionModel
from pzsl.regions.store import RegionIndex, map_regions, regions_fingerprint
from pzsl.scenes import TABLE, generate_scenes

BOXES = torch.tensor([[3.0, 5, 60, 40], [20, 10, 150, 100], [0, 0, 30, 110]])


def torchvisions_own(model, image, boxes):
    """What the box head gives inside the detector's own forward pass, with `boxes` proposed."""
    found = []

    def propose(_, arguments, __):
        height, width = arguments[0].image_sizes[0]
        scale = torch.tensor([width / image.shape[2], height / image.shape[1]] * 2)
        return [boxes * scale], {}

    with (
        model.rpn.register_forward_hook(propose),
        model.roi_heads.box_head.register_forward_hook(lambda _, __, out: found.append(out)),
        torch.no_grad(),
    ):
        model.eval()([image])
    return found[0]


@pytest.fixture
def scenes(wordnet, tmp_path):
    generate_scenes(tmp_path, 22)
    return prepare(tmp_path / TABLE, wordnet, tmp_path / "data", unseen=["overhead"])


def test_seeded_weights_give_torchvisions_features(scenes, tmp_path):
    torch.manual_seed(0)
    model = detection.fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, min_size=64)
    torch.save(model.state_dict(), tmp_path / "seeded.pth")
    extract(scenes, tmp_path, weights=tmp_path / "seeded.pth", short_side=64)
    subject, object_ = scenes.boxes[11]
    union = [*np.minimum(subject, object_)[:2], *np.maximum(subject, object_)[2:]]
    image = to_tensor(read_image(tmp_path / scenes.images[scenes.image[11]]))
    expected = torchvisions_own(model, image, torch.tensor(np.array([subject, object_, union])))
    stored = torch.from_numpy(map_regions(scenes).values[RegionIndex(scenes).of_triplet[11]])
    torch.testing.assert_close(stored.float(), expected, rtol=2e-3, atol=1e-4 * expected.max())


def test_frozen_batch_norm_has_no_epsilon_as_in_coco_v1(tmp_path):
    torch.manual_seed(0)
    backbone = resnet_fpn_backbone(backbone_name="resnet50", weights=None)
    model = detection.FasterRCNN(backbone, num_classes=5, min_size=96, max_size=160)
    overwrite_eps(model, 0.0)
    model.backbone.body.bn1.running_var.fill_(1e-5)  # So small that an epsilon would show.
    safetensors.torch.save_file(model.state_dict(), tmp_path / "w.safetensors")
    image = torch.rand(3, 110, 150)
    found = FasterRcnnRegions(tmp_path / "w.safetensors", 96).eval()(image, BOXES)
    torch.testing.assert_close(found, torchvisions_own(model, image, BOXES), rtol=1e-4, atol=0.1)


def test_a_weights_file_cannot_run_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return pathlib.Path.touch, (tmp_path / "ran",)

    torch.save({"x": Touch()}, tmp_path / "w.pth")
    with pytest.raises(InputError, match=r"w.pth: is not a state dict"):
        FasterRcnnRegions(tmp_path / "w.pth", 64)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "name", [demo.BACKBONE, "facebook/detr-resnet-50", "facebook/dinov2-small"]
)
@torch.no_grad()
def test_a_hub_backbone_looks_where_the_box_is(name):
    torch.manual_seed(0)
    image = torch.ones(3, 200, 600)
    marked = image.clone()
    marked[:, 20:90, 480:580] = torch.rand(3, 70, 100)
    boxes = torch.tensor([[480.0, 20, 580, 90], [20, 110, 120, 180]])
    model = HubRegions(name, 200)
    changed, elsewhere = (model(marked, boxes) - model(image, boxes)).norm(dim=1)
    assert changed > 1.3 * elsewhere


def test_extraction_on_workers_equals_a_local_one(scenes, tmp_path, ray_cluster, pzsl, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = "data", "extract", "data", "--images", ".", "--backbone", demo.BACKBONE
    pzsl(*command, "--short-side", 64)
    local, fingerprint = map_regions(scenes).values.copy(), regions_fingerprint(scenes)
    monkeypatch.setattr(RegionModel, "_model", None)  # In this process alone.
    pzsl(*command, "--short-side", 64, "--overwrite", "--workers", 2)
    # Other threads add in another order.
    np.testing.assert_allclose(map_regions(scenes).values, local, rtol=2e-3, atol=1e-4)
    assert regions_fingerprint(scenes) == fingerprint


def test_extraction_resumes_where_it_stopped(scenes, tmp_path, monkeypatch):
    options = {"backbone": demo.BACKBONE, "short_side": 64}
    extract(scenes, tmp_path, **options)
    whole, features, done = map_regions(scenes).values.copy(), RegionModel.__call__, []
    with pytest.raises(InputError, match="--overwrite"):
        extract(scenes, tmp_path, backbone=demo.BACKBONE)

    def interrupted_once(model, work):
        done.append(work)
        if len(done) == 10:
            raise KeyboardInterrupt
        return features(model, work)

    monkeypatch.setattr(extraction, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(RegionModel, "__call__", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        extract(scenes, tmp_path, overwrite=True, **options)
    with pytest.raises(InputError, match="unfinished"):
        regions_fingerprint(scenes)
    extract(scenes, tmp_path, **options)
    assert len(done) == len(scenes.images) + 1
    assert np.array_equal(map_regions(scenes).values, whole)

    Image.new("RGB", (160, 160)).save(tmp_path / "0003.png")
    with pytest.raises(InputError, match="features of other images"):
        extract(scenes, tmp_path, **options)


def test_wrong_images_are_refused_before_any_work(scenes, wordnet, tmp_path):
    (tmp_path / "0010.png").write_text("corrupt")
    with pytest.raises(InputError, match=r"0010.png: cannot be read"):
        extract(scenes, tmp_path, backbone=demo.BACKBONE)
    options = {"unseen": ["overhead"], "images": tmp_path}
    readable = prepare(tmp_path / TABLE, wordnet, tmp_path / "readable", **options)
    assert readable.manifest["dropped"]["file is no image"] == 2
    for name in readable.images:
        read_image(tmp_path / name).reduce(4).save(tmp_path / name)
    with pytest.raises(InputError, match="were the images resized"):
        extract(readable, tmp_path, backbone=demo.BACKBONE)


def test_sixteen_bit_grey_is_scaled(tmp_path):
    Image.fromarray(np.full((4, 4), 0x8000, np.uint16)).save(tmp_path / "grey.png")
    assert read_image(tmp_path / "grey.png").getpixel((0, 0)) == (128, 128, 128)


def test_real_photos_go_from_pixels_to_an_evaluation(wordnet, real_data, pzsl, tmp_path):
    data, run, vrd = tmp_path / "data", tmp_path / "run", real_data / "vrd"
    graph, images = ("--graph", wordnet.path), ("--images", vrd / "images")
    pzsl("data", "prepare", vrd, *graph, *images, "--out", data)
    pzsl("data", "extract", data, *images, "--backbone", demo.BACKBONE, "--short-side", 224)
    glove = real_data / "glove/glove.6B.50d-subset.txt"
    pzsl("train", *graph, "--data", data, "--out", run, "--steps", 60, "--encoder", glove)
    results = json.loads(pzsl("eval", run, "--json"))
    assert results["inputs"] == "region features"
    assert results["seen"]["hit@5"] > 2 * results["baselines"]["uniform"]["seen"]["hit@5"]
    assert results["entities"]["hit@1"] > 15
