"""All that a training loop needs to go on, in one file that is replaced atomically."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from cluster.job_setting import check_lasts
from cluster.rank import Rank
from cluster.tensor_files import load_tree, save_tree
from graphstore import InputError


class Checkpoint:
    """`parts` have a `state_dict`, as models, optimizers and schedulers do.

    Every rank makes the same calls, and rank 0 alone touches the file. `settings` is whatever
    must not change when a run resumes, as JSON would hold it.
    """

    def __init__(
        self,
        path: str | Path,
        rank: Rank | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        seconds: float = 30,
        **parts: Any,
    ) -> None:
        if "://" in str(path):
            raise InputError(f"{path}: a checkpoint must be a file, on storage that nodes share")
        check_lasts(path)
        self._path, self._rank, self._seconds = Path(path), rank or Rank(), seconds
        self._settings = json.loads(json.dumps(settings or {}))
        # Without DDP's wrapper, so that any number of workers can resume.
        self._parts = {
            name: part.module if isinstance(part, nn.parallel.DistributedDataParallel) else part
            for name, part in parts.items()
        }
        self._saved_at = time.monotonic()

    def resume(self) -> int:
        """Restore the parts and torch's random generators, and return the steps done, or 0."""
        # Were each rank to read, one on a network file system might get an older file.
        saved = self._rank.from_first(lambda: self._path.exists() and load_tree(self._path))
        if not saved:
            return 0
        for name in saved["settings"] | self._settings:
            theirs, ours = saved["settings"].get(name), self._settings.get(name)
            if theirs != ours:
                raise InputError(f"{self._path}: is of a run with {name} {theirs}, not {ours}")
        restore(self._path, saved, **self._parts)
        if len(saved["random"]) == self._rank.count:
            on_cpu, *on_gpu = saved["random"][self._rank.index]
            torch.set_rng_state(on_cpu)
            if on_gpu and self._rank.device.type == "cuda":
                torch.cuda.set_rng_state(on_gpu[0], self._rank.device)
        return int(saved["step"])

    def is_due(self) -> bool:
        """Have `seconds` passed since the last save? All ranks get the same answer."""
        return self._rank.mean(float(time.monotonic() - self._saved_at >= self._seconds)) > 0

    def save(self, step: int) -> None:
        """Refuses weights that are not finite, so that the last good ones are kept."""
        for part in self._parts.values():
            if isinstance(part, nn.Module) and not all(
                p.isfinite().all() for p in part.parameters()
            ):
                raise InputError(f"{self._path}: the weights at step {step} are not finite")
        generators, device = [torch.get_rng_state()], self._rank.device
        if device.type == "cuda":
            generators.append(torch.cuda.get_rng_state(device))
        state = {"step": step, "settings": self._settings, "random": self._rank.all(generators)}
        if self._rank.index == 0:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            parts = {name: part.state_dict() for name, part in self._parts.items()}
            save_tree(self._path, state | {"parts": parts})
        self._saved_at = time.monotonic()


def restore(path: Path, saved: dict[str, Any], **parts: Any) -> None:
    """Load `parts` from what `load_tree(path)` gave."""
    for name, part in parts.items():
        try:
            part.load_state_dict(saved["parts"][name])
        except (KeyError, RuntimeError, ValueError):
            raise InputError(f"{path}: is a checkpoint of another {name}") from None
