"""`pzsl data prepare`: annotations in, a zero-shot split out."""

import json
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphstore import Graph, InputError
from graphstore.progress import note
from graphstore.storage.atomic import Marker, atomic_folder
from pzsl.charts import long_tail
from pzsl.data.annotations import Annotations
from pzsl.data.columns import counted
from pzsl.data.dataset import FORMAT_VERSION, MANIFEST, REGIONS, Dataset, fingerprint_of
from pzsl.data.entities import hypernyms_above
from pzsl.data.phrases import Wording
from pzsl.data.readers.aliases import read_aliases
from pzsl.data.readers.boxes import BoxFormat
from pzsl.data.readers.meanings import Meaning, read_meanings
from pzsl.data.readers.sources import Vocabulary, open_source
from pzsl.data.split import Split, split_triplets
from pzsl.data.synsets import entity_synset, predicate_synset
from pzsl.data.triplet import Label
from pzsl.data.triplets import TRIPLETS, Triplets
from pzsl.data.vocabulary import Rule, classes_of
from pzsl.links import link_folder
from pzsl.regions.store import extracted_for, regions_fingerprint

LONG_TAIL = "long-tail.png"
_MARKER = Marker(MANIFEST, "unseen", f"{TRIPLETS}|{REGIONS}|{LONG_TAIL}")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How annotations become triplets. None is whatever suits the kind of source."""

    images: Path | None = None
    box_format: BoxFormat | None = None
    aliases: Path | None = None
    merge_boxes: bool | None = None
    vocabulary: Vocabulary | None = None
    mapping: Path | None = None
    min_count: int | None = None


def prepare(
    source: Path,
    graph: Graph,
    out: Path,
    reading: Reading | None = None,
    *,
    overwrite: bool = False,
    **split: Any,
) -> Dataset:
    """`split` are the fields of `Split`. `source` may be prepared data, to split it anew."""
    reading = reading or Reading()
    with atomic_folder(out, _MARKER, overwrite=overwrite) as folder:
        if not (source / MANIFEST).is_file():
            record = _read(source, graph, folder, reading)
        elif reading == Reading():
            record = _copy(Dataset(source), folder)
        else:
            raise InputError(f"{source}: is already prepared, so only its split can be chosen")
        triplets = Triplets(folder)
        record |= {"format_version": FORMAT_VERSION, "triplets_fingerprint": triplets.fingerprint}
        record |= split_triplets(triplets, graph, Split(**split), record, source)
        if not (folder / REGIONS).exists() and extracted_for(out) == triplets.fingerprint:
            link_folder(out / REGIONS, folder / REGIONS)  # Hours of work that still hold.
        record["fingerprint"] = fingerprint_of(record)
        (folder / MANIFEST).write_text(json.dumps(record, indent=1, sort_keys=True))
        dataset = Dataset(folder)
        long_tail(dataset).savefig(folder / LONG_TAIL)
    dataset.folder = out.resolve()
    return dataset


def _copy(dataset: Dataset, folder: Path) -> dict[str, Any]:
    shutil.copyfile(dataset.folder / TRIPLETS, folder / TRIPLETS)
    if regions_fingerprint(dataset):
        link_folder(dataset.folder / REGIONS, folder / REGIONS)
    return dataset.manifest


def _read(path: Path, graph: Graph, folder: Path, reading: Reading) -> dict[str, Any]:
    meanings = read_meanings(reading.mapping, graph) if reading.mapping else []
    aliases = read_aliases(reading.aliases) if reading.aliases else None
    source = open_source(path, reading.box_format)
    found = Annotations(path, source.triplets)
    if aliases:
        found.rename(*aliases)
    if reading.images:
        found.keep_images_in(reading.images)
    should_merge = source.merge_boxes if reading.merge_boxes is None else reading.merge_boxes
    merged = found.merge_boxes(source.merges_gently) if should_merge else 0

    vocabulary = reading.vocabulary or source.vocabulary
    counts = {
        "predicate": +counted(found.labels, found.predicate),
        "entity": +counted(found.labels, found.entity),
    }
    by_phrase, wording = vocabulary == "phrases", Wording(graph)
    rules = {
        "predicate": Rule(
            wording.key, predicate_synset, by_phrase, not (by_phrase and source.has_noisy_synsets)
        ),
        "entity": Rule(wording.cleaned, entity_synset),
    }
    meant = _by_kind(meanings, counts, rules, reading.mapping)
    predicates, entities = (classes_of(graph, counts[k], rules[k], meant[k]) for k in rules)
    least = reading.min_count or (source.least_for_a_phrase if by_phrase else 1)
    found.write(folder, predicates, entities, least)
    return {
        "vocabulary": vocabulary,
        "dropped": +found.dropped,
        "merged_boxes": merged,
        "predicate_names": predicates.names_by_class(),
        "entity_names": entities.names_by_class(),
        # Kept, so that a new split needs no graph that has them.
        "hypernyms": hypernyms_above(graph, sorted(set(entities.of_label.values()))),
        "predicate_phrases": predicates.phrases,
        "entity_phrases": entities.phrases,
    }


def _by_kind(
    meanings: list[Meaning],
    labels: dict[str, Counter[Label]],
    rules: dict[str, Rule],
    file: Path | None,
) -> dict[str, dict[str, Meaning]]:
    """Each meaning under the kind of label that has its phrase."""
    meant: dict[str, dict[str, Meaning]] = {kind: {} for kind in labels}
    keys = {k: {rule.key(each.name) for each in labels[k] if meanings} for k, rule in rules.items()}
    for meaning in meanings:
        own = {
            kind: rules[kind].key(meaning.phrase) for kind in rules if meaning.kind in ("", kind)
        }
        kinds = [kind for kind, key in own.items() if key in keys[kind]]
        if len(kinds) > 1:
            raise InputError(
                f"{file}: {meaning.phrase} is a predicate and an entity; give its kind"
            )
        if not kinds:
            note(f"{file}: no label is {meaning.phrase!r}")
        elif (first := meant[kinds[0]].setdefault(own[kinds[0]], meaning))[1:3] != meaning[1:3]:
            raise InputError(f"{file}: {first.phrase} and {meaning.phrase} are one phrase")
    return meant
