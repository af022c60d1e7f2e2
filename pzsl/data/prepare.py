"""`pzsl data prepare`: annotations in, a zero-shot split out."""

import json
import shutil
from pathlib import Path
from typing import Any

from graphstore import Graph, InputError
from graphstore.storage.atomic import Marker, atomic_folder
from pzsl.charts import long_tail
from pzsl.data.dataset import FORMAT_VERSION, MANIFEST, REGIONS, Dataset, fingerprint_of
from pzsl.data.reading import Reading, read_into
from pzsl.data.split import Split, split_triplets
from pzsl.data.triplet_file import TRIPLETS, Triplets
from pzsl.links import link_folder
from pzsl.regions.store import extracted_for, regions_fingerprint

LONG_TAIL = "long-tail.png"
_MARKER = Marker(MANIFEST, "unseen", f"{TRIPLETS}|{REGIONS}|{LONG_TAIL}")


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
            record = read_into(folder, source, graph, reading)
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
