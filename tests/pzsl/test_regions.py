import json
import pathlib
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from marks import needs_gpu
from PIL import ExifTags, Image, ImageOps
from torchvision.models import detection
from torchvision.models.detection._utils import overwrite_eps
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign
from torchvision.transforms.functional import to_tensor
from toy import toy_config

from graphstore import InputError
from pzsl import demo
from pzsl.data.dataset import SPLITS
from pzsl.data.images import ImageFolder, image_size, read_image
from pzsl.data.prepare import prepare
from pzsl.data.reading import Reading
from pzsl.regions import extract as extraction
from pzsl.regions.backbone import Backbone
from pzsl.regions.extract import extract
from pzsl.regions.faster_rcnn import FasterRcnnRegions
from pzsl.regions.hub_backbone import HubRegions
from pzsl.regions.model import RegionModel
from pzsl.regions.pyramid import pyramid_under
from pzsl.regions.store import map_regions, regions_fingerprint, triplet_regions
from pzsl.scenes import TABLE, generate_scenes
from pzsl.training.inputs import Inputs
from pzsl.training.train import train

BOXES = torch.tensor([[3.0, 5, 60, 40], [20, 10, 150, 100], [0, 0, 30, 110]])


SMALL = Backbone(name=demo.BACKBONE, short_side=64)


@torch.no_grad()
def features(network, image, boxes):
    pixels, scaled = network.eval().prepare(image, boxes)
    return network(pixels[None], [scaled])[0]


def torchvisions_own(model, image, boxes, part="box_head"):
    """What the box head gives inside the detector's own forward pass, with `boxes` proposed."""
    found = []

    def propose(_, arguments, __):
        height, width = arguments[0].image_sizes[0]
        scale = torch.tensor([width / image.shape[2], height / image.shape[1]] * 2)
        return [boxes * scale], {}

    with (
        model.rpn.register_forward_hook(propose),
        getattr(model.roi_heads, part).register_forward_hook(lambda _, __, out: found.append(out)),
        torch.no_grad(),
    ):
        model.eval()([image])
    return found[0]


@pytest.fixture
def scenes(wordnet, tmp_path):
    generate_scenes(tmp_path, 22)
    return prepare(tmp_path / TABLE, wordnet, tmp_path / "data", unseen=["overhead"])


@pytest.mark.parametrize("part", ["box_head", "box_roi_pool"])
def test_seeded_weights_give_torchvisions_features(scenes, tmp_path, seeded_detector, part):
    model, weights = seeded_detector
    extract(scenes, tmp_path, Backbone(weights=weights, short_side=64, maps=part != "box_head"))
    subject, object_ = scenes.boxes[11]
    union = [*np.minimum(subject, object_)[:2], *np.maximum(subject, object_)[2:]]
    image = to_tensor(read_image(tmp_path / scenes.images[scenes.image[11]]))
    expected = torchvisions_own(
        model, image, torch.tensor(np.array([subject, object_, union])), part
    )
    stored = torch.from_numpy(map_regions(scenes).take(triplet_regions(scenes)[11]))
    torch.testing.assert_close(stored.float(), expected, rtol=2e-3, atol=1e-4 * expected.max())


def test_frozen_batch_norm_has_no_epsilon_as_in_coco_v1(tmp_path):
    torch.manual_seed(0)
    backbone = resnet_fpn_backbone(backbone_name="resnet50", weights=None)
    model = detection.FasterRCNN(backbone, num_classes=5, min_size=96, max_size=160)
    overwrite_eps(model, 0.0)
    model.backbone.body.bn1.running_var.fill_(1e-5)  # So small that an epsilon would show.
    safetensors.torch.save_file(model.state_dict(), tmp_path / "w.safetensors")
    image = torch.rand(3, 110, 150)
    found = features(FasterRcnnRegions(tmp_path / "w.safetensors", 96), image, BOXES)
    torch.testing.assert_close(found, torchvisions_own(model, image, BOXES), rtol=1e-4, atol=0.1)


@torch.no_grad()
def test_the_partial_pyramid_gives_every_box_what_the_whole_one_would():
    torch.manual_seed(0)
    fpn, size = FeaturePyramidNetwork([3] * 4, 5), torch.tensor([640, 512] * 2)
    pool = MultiScaleRoIAlign(list("0123"), 7, 2)
    stages = {str(i): torch.randn(2, 3, 128 >> i, 160 >> i) for i in range(4)}
    whole = fpn(stages)
    for _ in range(60):
        # Of every level, from under a cell to the whole image, and often at its edge.
        centres, sides = torch.rand(2, 4, 2) * size[:2], 2 ** (11 * torch.rand(2, 4, 1))
        corners = torch.cat([centres - sides / 2, centres + sides / 2], dim=2)
        boxes = list(corners.clamp(0 * size, size))
        found = pool(pyramid_under(fpn, stages, boxes), boxes, [(512, 640)] * 2)
        torch.testing.assert_close(found, pool(whole, boxes, [(512, 640)] * 2))


def test_missing_weights_are_an_error(scenes, tmp_path, pzsl):
    with pytest.raises(SystemExit, match=r"gone.pth: no such weights file"):
        pzsl("data", "extract", scenes.folder, "--images", tmp_path, "--weights", "gone.pth")
    safetensors.torch.save_file({"a": torch.zeros(1)}, tmp_path / "part.safetensors")
    with pytest.raises(InputError, match="not the weights of"):
        extract(scenes, tmp_path, Backbone(weights=tmp_path / "part.safetensors"))
    assert regions_fingerprint(scenes) is None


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
    changed, elsewhere = (features(model, marked, boxes) - features(model, image, boxes)).norm(
        dim=1
    )
    assert changed > 1.3 * elsewhere


def test_extraction_on_workers_equals_a_local_one(scenes, tmp_path, ray_cluster, pzsl, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = "data", "extract", "data", "--images", ".", "--backbone", demo.BACKBONE
    pzsl(*command, "--short-side", 64)
    local, fingerprint = map_regions(scenes).values.copy(), regions_fingerprint(scenes)
    monkeypatch.setattr(RegionModel, "network", None)  # In this process alone.
    pzsl(*command, "--short-side", 64, "--overwrite", "--workers", 2)
    # Other threads add in another order.
    np.testing.assert_allclose(map_regions(scenes).values, local, rtol=2e-3, atol=1e-4)
    assert regions_fingerprint(scenes) == fingerprint


def test_extraction_resumes_where_it_stopped(scenes, tmp_path, monkeypatch):
    extract(scenes, tmp_path, SMALL)
    whole, compute, calls = map_regions(scenes).values.copy(), RegionModel.__call__, []
    with pytest.raises(InputError, match="--overwrite"):
        extract(scenes, tmp_path, Backbone(name=demo.BACKBONE))

    def interrupted_once(model, work):
        calls.append(len(work))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return compute(model, work)

    monkeypatch.setattr(extraction, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(RegionModel, "__call__", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        extract(scenes, tmp_path, SMALL, overwrite=True)
    with pytest.raises(InputError, match="unfinished"):
        regions_fingerprint(scenes)
    extract(scenes, tmp_path, SMALL)
    assert calls == [16, 6, 6]
    assert np.array_equal(map_regions(scenes).values, whole)

    Image.new("RGB", (160, 160)).save(tmp_path / "0003.png")
    with pytest.raises(InputError, match="features of other images"):
        extract(scenes, tmp_path, SMALL)


def test_corrupt_images_are_reported_and_left_out(scenes, wordnet, word_vectors, tmp_path):
    (tmp_path / "0010.png").write_text("corrupt")
    (tmp_path / "0003.png").write_bytes((tmp_path / "0003.png").read_bytes()[:300])
    summary = extract(scenes, tmp_path, SMALL)
    assert "skipped 4 triplets" in summary and "0003.png" in summary and "0010.png" in summary
    run = train(wordnet.path, scenes.folder, tmp_path / "run", toy_config(word_vectors, steps=2))
    data = Inputs(run).dataset
    used = {data.images[i] for split in SPLITS for i in data.image[data.rows(split)]}
    assert set(data.images) - used == {"0003.png", "0010.png"}


def test_resized_images_are_refused_before_any_work(scenes, wordnet, tmp_path):
    (tmp_path / "0010.png").write_text("corrupt")
    reading = Reading(images=tmp_path)
    readable = prepare(
        tmp_path / TABLE, wordnet, tmp_path / "readable", reading, unseen=["overhead"]
    )
    assert readable.manifest["dropped"]["file is no image"] == 2
    for name in readable.images:
        read_image(tmp_path / name).reduce(4).save(tmp_path / name)
    with pytest.raises(InputError, match="were the images resized"):
        extract(readable, tmp_path, SMALL)


def test_an_image_gives_the_same_features_however_it_is_stored_or_batched(tmp_path):
    grey = Image.fromarray(np.random.default_rng(0).integers(256, size=(60, 90), dtype="u1"))
    grey.paste(255, (0, 0, 30, 30))
    clear = grey.convert("RGBA")
    clear.paste((9, 9, 9, 0), (0, 0, 30, 30))
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    grey.convert("RGB").save(tmp_path / "plain.png")
    grey.save(tmp_path / "grey.png")
    grey.convert("CMYK").save(tmp_path / "cmyk.tif")
    clear.save(tmp_path / "alpha.png")
    grey.rotate(90, expand=True).save(tmp_path / "turned.png", exif=turned)
    Image.new("RGB", (40, 99)).save(tmp_path / "other size.png")
    model, boxes = RegionModel(SMALL), np.array([[0, 0, 50, 40], [20, 10, 95, 70]], np.float32)
    ((expected, _),) = model([(tmp_path / "plain.png", boxes)])
    files = sorted(tmp_path.iterdir())
    for file, (found, _) in zip(files, model([(file, boxes) for file in files]), strict=True):
        assert np.allclose(found, expected, 2e-3, 1e-4) == (file.stem != "other size")


@needs_gpu
def test_a_gpu_gives_the_cpus_features(seeded_detector):
    model, weights = seeded_detector
    image, regions = (
        Image.effect_noise((150, 110), 50).convert("RGB"),
        RegionModel(Backbone(weights=weights, short_side=64)),
    )
    ((_, found),) = regions.features([(0, image, BOXES.numpy())])
    expected = torchvisions_own(model, to_tensor(image), BOXES).numpy()
    assert next(regions.network.parameters()).is_cuda
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_images_are_turned_as_pillow_would(tmp_path, orientation, suffix):
    tags, file = Image.Exif(), tmp_path / f"a{suffix}"
    tags[ExifTags.Base.Orientation] = orientation
    Image.effect_noise((5, 3), 50).convert("RGB").save(file, exif=tags)
    assert np.array_equal(read_image(file), ImageOps.exif_transpose(Image.open(file)))
    assert image_size(file) == read_image(file).size


def test_linked_folders_of_images_are_followed_once(tmp_path):
    for name in "photos", "elsewhere":
        (tmp_path / name).mkdir()
        (tmp_path / "photos" / f"to {name}").symlink_to(tmp_path / name)
    (tmp_path / "elsewhere" / "7.jpg").touch()
    assert ImageFolder(tmp_path / "photos")["7"] == tmp_path / "photos/to elsewhere/7.jpg"


def test_another_split_of_the_same_triplets_keeps_the_features(pixel_run, wordnet, tmp_path):
    data = shutil.copytree(pixel_run.data, tmp_path / "data")
    again = prepare(pixel_run.data.parent / TABLE, wordnet, data, unseen=["border"], overwrite=True)
    assert regions_fingerprint(again) == pixel_run.fingerprints.regions


def test_sixteen_bit_grey_is_scaled(tmp_path):
    Image.fromarray(np.full((4, 4), 0x8000, np.uint16)).save(tmp_path / "grey.png")
    assert read_image(tmp_path / "grey.png").getpixel((0, 0)) == (128, 128, 128)


def test_real_photos_go_from_pixels_to_an_evaluation(wordnet, real_data, pzsl, tmp_path):
    data, run, vrd = tmp_path / "data", tmp_path / "run", real_data / "vrd"
    graph, images = ("--graph", wordnet.path), ("--images", vrd / "images")
    pzsl("data", "prepare", vrd, *graph, *images, "--out", data)
    pzsl("data", "extract", data, *images, "--backbone", demo.BACKBONE, "--short-side", 224)
    glove = real_data / "glove/glove.6B.50d-subset.txt"
    (config := tmp_path / "c.toml").write_text("steps = 60\nlanguage_prior = 0.0")
    pzsl("train", *graph, "--data", data, "--out", run, "--config", config, "--encoder", glove)
    results = json.loads(pzsl("eval", run, "--json"))
    assert results["inputs"] == "region features"
    assert results["seen"]["hit@5"] > 2 * results["baselines"]["uniform"]["seen"]["hit@5"]
    assert results["entities"]["hit@1"] > 15
    triplets, predicates = (
        results[key]["hit@20"] for key in ("triplets_traditional", "traditional")
    )
    assert 0 < triplets <= predicates


def test_a_convolutional_backbone_with_patches_keeps_the_images_shape(tmp_path):
    config = transformers.ConvNextConfig(num_stages=1, hidden_sizes=[4], depths=[1])
    transformers.ConvNextModel(config).save_pretrained(tmp_path)
    transformers.ConvNextImageProcessor().save_pretrained(tmp_path)
    network = Backbone(name=str(tmp_path), short_side=32).load()
    pixels, boxes = network.prepare(torch.rand(3, 40, 60), torch.tensor([[0.0, 0, 9, 9]]))
    assert pixels.shape == (3, 32, 48) and network(pixels[None], [boxes])[0].shape == (1, 4)
