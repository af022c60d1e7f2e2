import pytest
import safetensors.torch
import torch

from cluster.checkpoint import load_checkpoint
from graphstore import InputError


def test_a_pickle_is_not_loaded(tmp_path):
    model = torch.nn.Linear(2, 2)
    torch.save(model.state_dict(), tmp_path / "checkpoint")
    with pytest.raises(InputError, match="checkpoint: damaged"):
        load_checkpoint(tmp_path / "checkpoint", model)


def test_a_newer_format_is_refused(tmp_path):
    safetensors.torch.save_file({"x": torch.ones(1)}, tmp_path / "new", {"format_version": "2"})
    with pytest.raises(InputError, match="version 2 is newer"):
        load_checkpoint(tmp_path / "new", torch.nn.Linear(2, 2))
