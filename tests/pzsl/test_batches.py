import numpy as np
import pytest

from graphstore import InputError
from pzsl.training.batches import Batches
from pzsl.training.config import Config, make_config


def test_an_epoch_shows_each_training_row_once(toy_data):
    batches, train = Batches(toy_data, Config(batch_size=50)), toy_data.rows("train")
    rows = np.concatenate([batches[step].rows for step in range(20)])
    first, second = rows[: len(train)], rows[len(train) : 2 * len(train)]
    assert sorted(first) == sorted(second) == list(train)
    assert list(first) != list(second)


def test_a_batch_of_images_holds_all_their_triplets(toy_data):
    rows = Batches(toy_data, make_config("paper"))[3].rows
    images = np.unique(toy_data.image[rows])
    assert len(images) == 4
    assert sorted(rows) == list(np.flatnonzero(np.isin(toy_data.image, images)))


def test_negatives_follow_training_frequency(toy_data):
    batches = Batches(toy_data, Config(negatives=1, batch_size=1))
    drawn = [b.predicates[b.is_negative][0] for b in map(batches.__getitem__, range(4000))]
    frequency = np.bincount(toy_data.predicate[toy_data.rows("train")])
    assert np.bincount(drawn) / 4000 == pytest.approx(frequency / frequency.sum(), abs=0.02)


def test_no_true_predicate_of_a_pair_is_its_negative(toy_data):
    batches, rows = Batches(toy_data, Config(loss="softmax")), toy_data.rows("train")
    negatives = batches.negatives_for(rows, batches[0])
    assert (~negatives).sum(1).max() > 1
    for row, mask in zip(rows, negatives, strict=True):
        same = (toy_data.image == toy_data.image[row]) & (toy_data.name == toy_data.name[row]).all(
            1
        )
        assert set(np.flatnonzero(~mask)) == set(toy_data.predicate[same])


def test_the_papers_schedule():
    rates = map(make_config("paper").rate_at, [0, 499, 99_999, 100_000, 130_000])
    assert list(rates) == pytest.approx([4e-6, 2e-3, 2e-3, 2e-4, 2e-5])


@pytest.mark.parametrize(
    ("text", "message"),
    [("stepz = 3", "stepz: no such setting"), ("steps = 0", "steps: "), ("steps =", "line 1")],
)
def test_a_bad_config_file_is_named(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text + "\n")
    with pytest.raises(InputError, match=f"c.toml: .*{message}"):
        make_config(file=tmp_path / "c.toml")
