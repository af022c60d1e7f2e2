import pytest
import torch
from torchvision.models import detection
from toy import UNSEEN, toy_config, toy_rows, write_table, write_word_vectors

from pzsl import demo
from pzsl.data.prepare import prepare
from pzsl.regions.backbone import Backbone
from pzsl.regions.extract import extract
from pzsl.scenes import TABLE, generate_scenes
from pzsl.training.train import train


@pytest.fixture(scope="session")
def toy_data(wordnet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    table = write_table(folder / "triplets.tsv", toy_rows())
    return prepare(table, wordnet, folder / "data", unseen=UNSEEN)


@pytest.fixture(scope="session")
def word_vectors(wordnet, tmp_path_factory):
    return write_word_vectors(tmp_path_factory.mktemp("words") / "words.txt", wordnet)


@pytest.fixture(scope="session")
def seeded_detector(tmp_path_factory):
    """Torchvision's Faster R-CNN for small images, and the file of its weights."""
    torch.manual_seed(0)
    model = detection.fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, min_size=64)
    file = tmp_path_factory.mktemp("detector") / "seeded.pth"
    torch.save(model.state_dict(), file)
    return model, file


@pytest.fixture(scope="session")
def toy_run(wordnet, toy_data, word_vectors, tmp_path_factory):
    config = toy_config(word_vectors, steps=200, learning_rate=0.01, dim=32)
    return train(wordnet.path, toy_data.folder, tmp_path_factory.mktemp("runs") / "toy", config)


@pytest.fixture(scope="session")
def default_run(wordnet, toy_data, word_vectors, tmp_path_factory):
    config = toy_config(word_vectors, "default", steps=100, learning_rate=0.01, dim=32)
    return train(wordnet.path, toy_data.folder, tmp_path_factory.mktemp("runs") / "toy", config)


@pytest.fixture(scope="session")
def pixel_run(wordnet, word_vectors, tmp_path_factory):
    """Its folder's parent holds the scenes."""
    folder = tmp_path_factory.mktemp("pixels")
    generate_scenes(folder, 44)
    data = prepare(folder / TABLE, wordnet, folder / "data", unseen=["overhead"])
    extract(data, folder, Backbone(name=demo.BACKBONE, short_side=96))
    config = toy_config(
        word_vectors, "default", steps=60, learning_rate=0.01, geometry_with_pixels=True
    )
    return train(wordnet.path, data.folder, folder / "run", config)
