"""A text encoder with a cache, so that no model embeds the same text twice."""

import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np

from graphstore import InputError
from graphstore.cache import cache_folder
from graphstore.files import content_digest
from graphstore.progress import progress
from graphstore.storage.metadata import digest
from graphstore.threads import Mapper
from workers.text.model import NOISE, TextModel

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 1024
# For means of word vectors, the cache saves only the reading of their file.
_MOST_MEANS_CACHED = 100_000


class TextEncoder:
    """`name` is a GloVe file, a sentence-transformers model's hub name or folder, or `NOISE`.

    `spread` runs the model on the batches that the cache lacks. With `masked`, it is a
    masked language model, and texts are as `MaskedModel` takes them.
    """

    def __init__(self, name: str, spread: Mapper = map, *, masked: bool = False) -> None:
        path = Path(name)
        if not path.exists() and (path.is_absolute() or path.suffix in (".txt", ".vec")):
            raise InputError(f"{name}: no such encoder file or folder")
        self.name = str(path.resolve()) if path.exists() else name
        # What a machine needs in order to run it.
        self.files = [self.name] if path.exists() else []
        self.modules = [] if path.is_file() or name == NOISE else ["sentence_transformers"]
        self.fingerprint = content_digest(path) if path.exists() else digest(name)
        self.fingerprint += "-masked" * masked
        self.spread, self._model = spread, TextModel(self.name, masked)

    def encode(self, texts: Sequence[str], description: str = "Embedding") -> np.ndarray:
        """(len(texts), D) float16."""
        batches = (list(texts[i : i + _BATCH]) for i in range(0, len(texts), _BATCH))
        return np.concatenate(list(self.encode_batches(batches, len(texts), description)))

    def encode_batches(
        self, batches: Iterator[list[str]], total: int, description: str
    ) -> Iterator[np.ndarray]:
        """Each batch is cached as it is done, unless it is quicker to make again."""
        with progress(description, total, "texts") as bar:
            is_quicker_anew = not self.modules and total > _MOST_MEANS_CACHED
            for vectors in (
                self.spread(self._model, batches) if is_quicker_anew else self._remembered(batches)
            ):
                yield vectors
                bar.update(len(vectors))

    def _remembered(self, batches: Iterator[list[str]]) -> Iterator[np.ndarray]:
        file = cache_folder("text") / f"{self.fingerprint}{'-means' * (not self.modules)}.sqlite"
        try:
            with closing(sqlite3.connect(file, timeout=120)) as cache:
                cache.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector)")
                yield from self._through_cache(cache, batches)
        except sqlite3.DatabaseError as error:
            raise InputError(f"{file}: {error}; it is only a cache, and may be deleted") from None

    def _through_cache(
        self, cache: sqlite3.Connection, batches: Iterator[list[str]]
    ) -> Iterator[np.ndarray]:
        asked: deque[tuple[list[str], list[str]]] = deque()
        # Texts that workers still have count as cached, so they see the batches that `map` would.
        under_way: set[str] = set()

        def missing_from(texts: list[str]) -> list[str]:
            missing = sorted(set(texts) - _cached(cache, texts).keys() - under_way)
            asked.append((texts, missing))
            under_way.update(missing)
            return missing

        wanted = map(missing_from, batches)
        # No worker is started for what is already cached.
        for first in wanted:
            if first:
                break
            yield _stacked(cache, asked.popleft()[0])
        else:
            return
        for vectors in self.spread(self._model, chain([first], wanted)):
            texts, missing = asked.popleft()
            with cache:
                rows = zip(missing, map(np.ndarray.tobytes, vectors), strict=True)
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            under_way.difference_update(missing)
            # Read back, in case another process cached a text first.
            yield _stacked(cache, texts)


def _cached(cache: sqlite3.Connection, texts: list[str]) -> dict[str, bytes]:
    query = f"SELECT text, vector FROM vectors WHERE text IN ({','.join('?' * len(texts))})"
    return dict(cache.execute(query, texts))


def _stacked(cache: sqlite3.Connection, texts: list[str]) -> np.ndarray:
    found = _cached(cache, texts)
    return np.stack([np.frombuffer(found[text], "<f2") for text in texts])
