"""`pzsl data prepare`: annotations in, a zero-shot split out."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from graphstore import Graph, InputError
from graphstore.progress import progress
from graphstore.storage.atomic import Marker, atomic_folder
from pzsl.data.dataset import MANIFEST, REGIONS, TRIPLETS, Dataset, Row, write_dataset
from pzsl.data.entities import cluster_entities
from pzsl.data.images import SUFFIXES, ImageFolder, is_image
from pzsl.data.labels import label_nodes
from pzsl.data.split import Pool, choose_unseen, split_images
from pzsl.data.synsets import entity_synset, predicate_synset
from pzsl.data.table import read_table
from pzsl.data.triplet import Box, Label, Triplet, clean_name
from pzsl.data.vrd import read_vrd

ENTITY_CLUSTERS = 96
_MARKER = Marker(MANIFEST, "triplets_checksum", f"{TRIPLETS}|{REGIONS}")


def prepare(
    source: Path,
    graph: Graph,
    out: Path,
    *,
    seed: int = 0,
    pool: Pool = "test",
    unseen: Sequence[str] = (),
    images: Path | None = None,
    overwrite: bool = False,
) -> Dataset:
    """`unseen` names the held-out predicates outright; `images` keeps only the images found."""
    with atomic_folder(out, _MARKER, overwrite=overwrite) as folder:
        dropped = Counter[str]()
        triplets = _read(source, images, dropped)
        predicates = label_nodes(graph, (t.predicate for t in triplets), predicate_synset)
        labels = (label for t in triplets for label in (t.subject, t.object))
        entities = label_nodes(graph, labels, entity_synset)
        rows = _rows(triplets, predicates, entities, dropped)
        if not rows:
            raise InputError(f"{source}: no triplet is left; dropped: {dict(dropped)}")

        counts = Counter(row.predicate for row in rows)
        named = [_predicate_named(name, predicates, counts) for name in unseen]
        held_out = set(named or choose_unseen(counts, seed, pool))
        rows = _split(rows, held_out, seed, dropped)
        if not any(row.split == "train" for row in rows):
            raise InputError(f"{source}: every image has an unseen predicate; name rarer --unseen")

        rows, clusters = _with_entity_classes(rows, graph)
        record = {
            "seed": seed,
            "pool": None if unseen else pool,
            "dropped": {reason: count for reason, count in dropped.items() if count},
            "predicate_nodes": _by_node(predicates),
            "entity_nodes": _by_node(entities),
            "entity_clusters": clusters,
        }
        write_dataset(folder, rows, held_out, record)
    return Dataset(out)


def _read(source: Path, images: Path | None, dropped: Counter[str]) -> list[Triplet]:
    reader = read_vrd if source.is_dir() or source.suffix.lower() == ".json" else read_table
    triplets = []
    with progress(f"Reading {source.name}", None, "triplets") as bar:
        for triplet in reader(source):
            triplets.append(triplet)
            bar.update()
    if not triplets:
        raise InputError(f"{source}: holds no triplets")

    def keep(reason: str, wanted: Callable[[Triplet], bool]) -> list[Triplet]:
        kept = list(filter(wanted, triplets))
        dropped[reason] = len(triplets) - len(kept)
        return kept

    names = {t.image for t in triplets}
    for name in sorted(names):
        if (stem := name.rpartition(".")[0]) in names and Path(name).suffix.lower() in SUFFIXES:
            raise InputError(f"{source}: names one image both {stem} and {name}; use one form")
    if images:
        present = ImageFolder(images)
        triplets = keep("image not in the folder", lambda t: t.image in present)
        readable = {name for name in names if name in present and is_image(present[name])}
        triplets = keep("file is no image", lambda t: t.image in readable)
    return keep("empty box", lambda t: all(map(_has_area, t.boxes or ())))


def _has_area(box: Box) -> bool:
    x1, y1, x2, y2 = array("f", box)  # As it will be stored.
    return x1 < x2 and y1 < y2


def _rows(
    triplets: list[Triplet],
    predicates: dict[Label, str | None],
    entities: dict[Label, str | None],
    dropped: Counter[str],
) -> list[Row]:
    rows = [
        Row(
            image=t.image,
            subject=t.subject.name,
            object=t.object.name,
            boxes=t.boxes[0] + t.boxes[1] if t.boxes else (),
            predicate=node,
            subject_entity=entities[t.subject] or "",
            object_entity=entities[t.object] or "",
        )
        for t in triplets
        if (node := predicates[t.predicate])
    ]
    distinct = sorted(set(rows))
    dropped["predicate not in the graph"] = len(triplets) - len(rows)
    dropped["duplicate"] = len(rows) - len(distinct)
    return distinct


def _split(rows: list[Row], unseen: set[str], seed: int, dropped: Counter[str]) -> list[Row]:
    with_unseen = {row.image for row in rows if row.predicate in unseen}
    splits = split_images({row.image for row in rows}, with_unseen, seed)
    known = unseen | {row.predicate for row in rows if splits[row.image] == "train"}
    kept = [row._replace(split=splits[row.image]) for row in rows if row.predicate in known]
    dropped["predicate neither held out nor in a training image"] = len(rows) - len(kept)
    return kept


def _with_entity_classes(rows: list[Row], graph: Graph) -> tuple[list[Row], dict[str, str | None]]:
    """Only training images decide the classes."""
    mentions = Counter[str]()
    for row in rows:
        for name in filter(None, (row.subject_entity, row.object_entity)):
            mentions[name] += row.split == "train"
    clusters = cluster_entities(graph, mentions, ENTITY_CLUSTERS)
    return [
        row._replace(
            subject_entity=clusters.get(row.subject_entity) or "",
            object_entity=clusters.get(row.object_entity) or "",
        )
        for row in rows
    ], clusters


def _predicate_named(name: str, predicates: dict[Label, str | None], counts: Counter[str]) -> str:
    nodes = {node for label, node in predicates.items() if label.name == clean_name(name)}
    matches = sorted(filter(None, {name} if name in counts else nodes))
    if len(matches) != 1:
        cause = f"could be {' or '.join(matches)}" if matches else "is no predicate of the data"
        raise InputError(f"--unseen {name}: {cause}")
    return matches[0]


def _by_node(nodes: dict[Label, str | None]) -> dict[str, list[str]]:
    """The names that each node stands for; "" gathers those without a node."""
    names: dict[str, set[str]] = {}
    for label, node in nodes.items():
        names.setdefault(node or "", set()).add(label.name)
    return {node: sorted(group) for node, group in names.items()}
