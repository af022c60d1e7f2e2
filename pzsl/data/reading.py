"""From a source to the file of cleaned triplets, which every split shares."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphstore import Graph, InputError
from graphstore.progress import note
from pzsl.choices import BoxFormat, Vocabulary
from pzsl.data.annotations import Annotations
from pzsl.data.columns import counted
from pzsl.data.entities import hypernyms_above
from pzsl.data.phrases import Wording
from pzsl.data.readers.aliases import read_aliases
from pzsl.data.readers.meanings import Meaning, read_meanings
from pzsl.data.readers.sources import open_source
from pzsl.data.synsets import entity_synset, predicate_synset
from pzsl.data.triplet import Label
from pzsl.data.vocabulary import Rule, classes_of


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


def read_into(folder: Path, path: Path, graph: Graph, reading: Reading) -> dict[str, Any]:
    """Returns its part of the manifest."""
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
