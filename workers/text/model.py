"""A model that embeds texts, loaded by whichever process first calls it."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from graphstore import InputError, derive_seed
from workers.hub import load_whole, loading_model

# The control: vectors that tell texts apart, and say nothing of their meaning.
NOISE, _NOISE_DIM = "normal-noise", 300


class TextModel:
    def __init__(self, name: str, masked: bool) -> None:
        self._name, self._masked = name, masked

    def __reduce__(self) -> tuple[type, tuple[str, bool]]:
        return TextModel, (self._name, self._masked)

    def __call__(self, texts: list[str]) -> np.ndarray:
        vectors = self._encode(texts).astype("<f2") if texts else np.empty(0, "<f2")
        if not np.isfinite(vectors).all():
            raise InputError(f"{self._name}: gives vectors that do not fit in float16")
        return vectors

    @cached_property
    def _encode(self) -> Callable[[list[str]], np.ndarray]:
        if self._masked:
            from workers.text.masked import MaskedModel

            return MaskedModel(self._name).encode
        if self._name == NOISE:
            return lambda texts: np.stack(list(map(_noise, texts)))
        if Path(self._name).is_file():
            from workers.text.glove import Glove

            return Glove(Path(self._name)).encode
        return partial(_sentence_model(self._name).encode, batch_size=64, show_progress_bar=False)


def _sentence_model(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    with loading_model(name):
        model = SentenceTransformer(name)
    if Path(name, "config.json").is_file():  # Half of a copied folder would load, and give noise.
        load_whole(type(model.transformers_model), name)
        if len(model.tokenizer) <= len(model.tokenizer.all_special_ids):
            raise InputError(f"{name}: lacks its tokenizer's files")
    return model


def _noise(text: str) -> np.ndarray:
    return np.random.default_rng(derive_seed(0, text)).normal(size=_NOISE_DIM)
