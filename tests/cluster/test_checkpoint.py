import pytest
import safetensors.torch
import torch
from torch import nn

from cluster import Checkpoint
from graphstore import InputError


def train(path, last, settings=None):
    """With dropout, batch norm, tied weights and a scheduler, as users' own loops have."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 4))
    model[3].weight = model[0].weight
    optimizer = torch.optim.AdamW(model.parameters())
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 5])
    parts = {"model": model, "optimizer": optimizer, "scheduler": scheduler}
    checkpoint = Checkpoint(path, settings=settings, **parts)
    for step in range(checkpoint.resume(), last):
        optimizer.zero_grad()
        model(torch.randn(8, 4)).square().sum().backward()
        optimizer.step()
        scheduler.step()
        checkpoint.save(step + 1)
    return checkpoint, model


def test_a_checkpoint_holds_all_that_a_loop_needs(tmp_path):
    train(tmp_path / "resumed", 3)
    resumed, whole = (train(tmp_path / name, 8)[1].state_dict() for name in ("resumed", "whole"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_other_settings_and_other_models_are_refused(tmp_path):
    train(tmp_path / "c", 1, {"fanouts": (10, 5)})
    train(tmp_path / "c", 2, {"fanouts": [10, 5]})
    with pytest.raises(InputError, match=r"with fanouts \[10, 5\], not \[3\]"):
        train(tmp_path / "c", 3, {"fanouts": [3]})
    with pytest.raises(InputError, match="another model"):
        Checkpoint(tmp_path / "c", settings={"fanouts": [10, 5]}, model=nn.Linear(2, 2)).resume()


def test_weights_that_are_not_finite_replace_nothing(tmp_path):
    checkpoint, model = train(tmp_path / "c", 1)
    model[0].bias.data[0] = torch.inf
    with pytest.raises(InputError, match="not finite"):
        checkpoint.save(2)
    assert checkpoint.resume() == 1 and model[0].bias.isfinite().all()


def test_a_changed_byte_is_noticed(tmp_path):
    train(tmp_path / "c", 1)
    content = bytearray((tmp_path / "c").read_bytes())
    content[-1] ^= 1
    (tmp_path / "c").write_bytes(content)
    with pytest.raises(InputError, match="c: damaged"):
        train(tmp_path / "c", 2)


def test_a_pickle_is_not_loaded(tmp_path):
    torch.save(nn.Linear(2, 2).state_dict(), tmp_path / "checkpoint")
    with pytest.raises(InputError, match="checkpoint: damaged"):
        Checkpoint(tmp_path / "checkpoint").resume()


def test_a_newer_format_is_refused(tmp_path):
    safetensors.torch.save_file({"x": torch.ones(1)}, tmp_path / "new", {"format_version": "2"})
    with pytest.raises(InputError, match="version 2 is newer"):
        Checkpoint(tmp_path / "new").resume()


@pytest.mark.parametrize(
    "place", ["s3://bucket/c", "/tmp/ray/session_2027-01-02_10-00-00_1_2/artifacts/run/c"]
)
def test_a_place_where_it_would_be_lost_is_refused(place):
    with pytest.raises(InputError, match="storage that"):
        Checkpoint(place)
