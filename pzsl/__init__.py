"""Predicate zero-shot learning: datasets, region features, training, evaluation and prediction."""

from typing import Any


def __getattr__(name: str) -> Any:
    # Not by `graphstore.lazy`, whose package `pzsl --help` should not wait for.
    if name != "Predictor":
        raise AttributeError(f"module 'pzsl' has no attribute {name!r}")
    from pzsl.prediction.predictor import Predictor

    return Predictor
