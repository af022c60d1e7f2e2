"""Loading pretrained models by name or from a folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from graphstore import InputError


@contextmanager
def loading_model(name: str) -> Iterator[None]:
    """Keep transformers' load reports off the screen, and turn a failure into one line."""
    from safetensors import SafetensorError
    from transformers.utils import logging

    # Or a model without safetensors has a service on the hub open a pull request that adds them.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, SafetensorError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: cannot be loaded as a model: {cause}") from None


def load_whole(auto_class: Any, name: str) -> Any:
    """Transformers would fill in any weights that the files lack with random ones."""
    with loading_model(name):
        model, report = auto_class.from_pretrained(
            name, use_safetensors=True, output_loading_info=True, dtype="float32"
        )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise InputError(f"{name}: has no weights for {missing[0]}")
    return model
