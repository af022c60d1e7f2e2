"""Loading pretrained models by name or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from graphstore import InputError


@contextmanager
def loading_model(name: str) -> Iterator[None]:
    """Keep transformers' load reports off the screen, and turn a failure into one line."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: cannot be loaded as a model: {cause}") from None
