"""Word vectors in the text format of GloVe, word2vec and fastText."""

import re
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstore import InputError
from graphstore.files import numbered_lines, refuse_other_formats
from graphstore.progress import note, progress

_VALUES_AT_ONCE = 1 << 18


def read_word_vectors(path: Path) -> tuple[list[str], np.ndarray]:
    refuse_other_formats(path, "the vectors as text")
    # Other white space, such as a no-break space, is a word in fastText's files.
    trimmed = ((number, line.strip(" \t\r\n")) for number, line in numbered_lines(path))
    lines = (each for each in trimmed if each[1])
    opening = list(islice(lines, 1))
    fields, stated = re.split(r"[ \t]+", opening[0][1]) if opening else [], 0
    dim = max(1, len(fields) - 1)
    # word2vec and fastText files open with their counts of words and dimensions.
    if re.fullmatch(r"\d{1,15} [1-9]\d{0,8}", " ".join(fields)):
        (stated, dim), opening = map(int, fields), []
    words, parts, lines = list[str](), [], chain(opening, lines)  # type: ignore[assignment]
    with progress(f"Reading {path.name}", None, "words") as bar:
        while batch := list(islice(lines, 1 + _VALUES_AT_ONCE // dim)):
            if not (parsed := _parsed([line for _, line in batch], dim)):
                number = next(number for number, line in batch if not _parsed([line], dim))
                expected = (
                    "its numbers" if opening and number == opening[0][0] else f"{dim} numbers"
                )
                raise InputError(f"{path}, line {number}: expected a word and {expected}")
            words += parsed[0]
            parts.append(parsed[1])
            bar.update(len(batch))
    if not words:
        raise InputError(f"{path}: holds no word vectors")
    if len(words) < stated:  # No error, since people keep the head of a large file.
        note(
            f"{path}: has {len(words):,} of the {stated:,} words that it states; was it cut short?"
        )
    return words, np.concatenate(parts)


def _parsed(lines: list[str], dim: int) -> tuple[list[str], np.ndarray] | None:
    """None unless each line is a word and `dim` finite numbers."""
    rows = pc.ascii_split_whitespace(
        pa.array(lines, pa.large_string()), max_splits=dim, reverse=True
    )
    if pc.min(pc.list_value_length(rows)).as_py() <= dim:
        return None
    words = pc.list_element(rows, 0)
    try:
        vectors = pc.list_slice(rows, 1).flatten().cast(pa.float32()).to_numpy()
    except pa.ArrowInvalid:
        return None
    # A few of GloVe's words hold spaces, but none ends in a number.
    too_long = pc.any(pc.match_substring_regex(words, r"\s-?\d[\d.eE+-]*$")).as_py()
    if too_long or not np.isfinite(vectors).all():
        return None
    return words.to_pylist(), vectors.reshape(-1, dim)
