"""Telling the kinds of annotation file apart, and what suits each."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from graphstore import InputError
from graphstore.files import format_suffix
from pzsl.choices import BoxFormat, Vocabulary
from pzsl.data.readers.hico import read_hico
from pzsl.data.readers.json_files import read_start
from pzsl.data.readers.table import read_table
from pzsl.data.readers.visual_genome import read_visual_genome
from pzsl.data.readers.vrd import read_vrd
from pzsl.data.triplet import Skipped, Triplet

_HICO_KEYS = rb"annotation|filenames|verbs|objects|correspondence|empty|size|rare|non_rare"


class Source(NamedTuple):
    triplets: Iterable[Triplet | Skipped]
    vocabulary: Vocabulary = "synsets"
    merge_boxes: bool = False
    merges_gently: bool = False
    has_noisy_synsets: bool = False
    # The fewest instances that make a phrase a class.
    least_for_a_phrase: int = 1


def open_source(path: Path, box_format: BoxFormat | None) -> Source:
    files = _files_in(path) if path.is_dir() else [path]
    start = read_start(files[0]) if format_suffix(files[0]) in (".json", ".zip") else b""
    # HICO-DET's and VRD's files map names to lists.
    key = match[1] if (match := re.match(rb'\{\s*"([^"]*)"\s*:\s*\[', start)) else None
    if re.search(rb'"relationships"\s*:', start):
        # Most of its tens of thousands of phrases were written once or twice.
        source = Source(
            read_visual_genome(files[0]),
            merge_boxes=True,
            has_noisy_synsets=True,
            least_for_a_phrase=10,
        )
    elif key and re.fullmatch(_HICO_KEYS, key):
        # Each verb of a pair was annotated apart, with boxes of its own. But a person who
        # stands within another's box is someone else.
        source = Source(read_hico(files), "phrases", merge_boxes=True, merges_gently=True)
    elif key and (b'"category"' in start or files[0].with_name("predicates.json").exists()):
        source = Source(read_vrd(files), "phrases")
    else:
        return Source(read_table(files[0], box_format))
    if box_format:
        raise InputError(f"{path}: has its dataset's own box format; leave out --box-format")
    return source


def _files_in(folder: Path) -> list[Path]:
    found = {
        file.name.removesuffix(".zip"): file
        for pattern in ("relationships*.json.zip", "relationships*.json")
        for file in sorted(folder.glob(pattern))
    }
    if len(found) > 1:
        raise InputError(f"{folder}: holds {' and '.join(found)}; name one of them")
    others = (sorted(folder.glob(f"{name}_*.json")) for name in ("annotations", "instances"))
    if files := list(found.values()) or next((each for each in others if each), []):
        return files
    raise InputError(
        f"{folder}: holds no relationships.json (Visual Genome), annotations_*.json (VRD) or "
        "instances_*.json (HICO-DET)"
    )
