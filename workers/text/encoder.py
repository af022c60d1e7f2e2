"""A text encoder that never embeds the same text twice."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from graphstore import InputError
from graphstore.cache import cache_folder
from graphstore.files import content_digest
from graphstore.progress import progress
from graphstore.storage.metadata import digest
from workers.hub import loading_model
from workers.text.glove import Glove

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 1024


class TextEncoder:
    """`name` is a GloVe file, or a sentence-transformers model's hub name or folder."""

    def __init__(self, name: str) -> None:
        path = Path(name)
        if not path.exists() and (path.is_absolute() or path.suffix in (".txt", ".vec")):
            raise InputError(f"{name}: no such encoder file or folder")
        self.name = str(path.resolve()) if path.exists() else name
        self.fingerprint = content_digest(path) if path.exists() else digest(name)

    def encode(self, texts: Sequence[str], description: str = "Embedding") -> np.ndarray:
        """(len(texts), D) float16."""
        batches = (list(texts[i : i + _BATCH]) for i in range(0, len(texts), _BATCH))
        return np.concatenate(list(self.encode_batches(batches, len(texts), description)))

    def encode_batches(
        self, batches: Iterator[list[str]], total: int, description: str
    ) -> Iterator[np.ndarray]:
        """Each batch is cached as it is done, so an interrupted job loses at most one."""
        file = cache_folder("text") / f"{self.fingerprint}.sqlite"
        try:
            with (
                closing(sqlite3.connect(file, timeout=120)) as cache,
                progress(description, total, "texts") as bar,
            ):
                cache.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector)")
                for texts in batches:
                    yield self._encode_cached(cache, texts)
                    bar.update(len(texts))
        except sqlite3.DatabaseError as error:
            raise InputError(f"{file}: {error}; it is only a cache, and may be deleted") from None

    def _encode_cached(self, cache: sqlite3.Connection, texts: list[str]) -> np.ndarray:
        query = f"SELECT text, vector FROM vectors WHERE text IN ({','.join('?' * len(texts))})"
        found = dict(cache.execute(query, texts))
        if missing := sorted(set(texts) - found.keys()):
            vectors = self._model(missing).astype("<f2")
            if not np.isfinite(vectors).all():
                raise InputError(f"{self.name}: gives vectors that do not fit in float16")
            rows = zip(missing, map(np.ndarray.tobytes, vectors), strict=True)
            with cache:
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            # Read back, in case another process cached a text first.
            found = dict(cache.execute(query, texts))
        return np.stack([np.frombuffer(found[text], "<f2") for text in texts])

    @cached_property
    def _model(self) -> Callable[[list[str]], np.ndarray]:
        if Path(self.name).is_file():
            return Glove(Path(self.name)).encode
        from sentence_transformers import SentenceTransformer

        with loading_model(self.name):
            model = SentenceTransformer(self.name)
        return partial(model.encode, batch_size=64, show_progress_bar=False)
