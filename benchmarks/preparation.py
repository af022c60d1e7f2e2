"""`pzsl data prepare` on a generated Visual Genome of full size, zipped as the official one is.

    python benchmarks/preparation.py --out FOLDER

The file has the real one's counts of images and relationships, its faults, and vocabularies as
long-tailed as its own. Its words are WordNet's, drawn at random.
"""

import argparse
import json
import random
import zipfile
from itertools import accumulate
from pathlib import Path

from measure import run_pzsl

import graphstore

IMAGES, RELATIONSHIPS_AN_IMAGE = 108_077, 21.5
PREPOSITIONS = ["", " on", " in", " with", " near", " under", " on a", " next to", " behind the"]


def vocabulary(names, kind, synsets, spellings, skew, rng):
    """A draw of (words, synsets). A ninth of the spellings have no synset."""
    chosen = rng.sample([name for name in names if f".{kind}." in name], synsets)
    entries = []
    for rank in range(spellings):
        synset = chosen[rank if rank < synsets else rng.randrange(synsets)]
        word, other = (
            each.split(".")[0].replace("_", " ") for each in (synset, rng.choice(chosen))
        )
        words = word + rng.choice(PREPOSITIONS) if kind == "v" else word
        words = words if rank < synsets else f"{words} {other}"
        entries.append((words, [] if rank % 9 == 8 else [synset]))
    weights = list(accumulate((rank + 1) ** -skew for rank in range(spellings)))
    return lambda: rng.choices(entries, cum_weights=weights)[0]


def generate(file, graph, images):
    rng, names = random.Random(0), graph.names(range(graph.num_nodes))
    predicate = vocabulary(names, "v", 1155, 40_000, 1.55, rng)
    entity = vocabulary(names, "n", 7500, 75_000, 1.1, rng)

    def thing(number):
        (name, synsets), x, y = entity(), rng.randrange(700), rng.randrange(500)
        box = {"x": x, "y": y, "w": rng.randrange(300), "h": rng.randrange(300)}
        named = {"name": name} if number % 12 else {"names": [name], "merged_object_ids": [1]}
        return {"object_id": number, "synsets": synsets, **box, **named}

    def redrawn(one):
        return one if rng.random() < 0.8 else one | {"x": one["x"] + rng.randrange(8)}

    def image(number):
        count = round(rng.expovariate(1 / RELATIONSHIPS_AN_IMAGE))
        things, found = [thing(number * 1000 + i) for i in range(count + 2)], []
        for i in range(count):
            phrase, synsets = predicate()
            ends = {role: redrawn(rng.choice(things)) for role in ("subject", "object")}
            fresh = {"predicate": phrase, "synsets": synsets, "relationship_id": i, **ends}
            found.append(rng.choice(found) if found and rng.random() < 0.16 else fresh)
        return {"relationships": found, "image_id": number}

    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("relationships.json", "w", force_zip64=True) as stream,
    ):
        for number in range(images):
            stream.write((b", " if number else b"[") + json.dumps(image(number + 1)).encode())
        stream.write(b"]")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--images", type=int, default=IMAGES)
    options = parser.parse_args()
    store, data = options.out / "wordnet.zarr", options.out / "data"
    graph = graphstore.open(store) if store.exists() else graphstore.build_wordnet(store)
    if not (file := options.out / f"relationships-{options.images}.json.zip").exists():
        generate(file.with_suffix(".partial"), graph, options.images)
        file.with_suffix(".partial").rename(file)
    print(f"{zipfile.ZipFile(file).infolist()[0].file_size / 1e6:.0f} MB of JSON", flush=True)
    for kind in "phrases", "synsets":
        choices = "--out", data, "--overwrite", "--vocabulary", kind
        seconds, peak = run_pzsl("data", "prepare", file, "--graph", store, *choices)
        print(f"{kind}: {seconds:.0f} s, peak memory {peak / 1e9:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
