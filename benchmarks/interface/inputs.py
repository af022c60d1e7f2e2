"""Generated inputs of any size for timing the interfaces."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from pzsl.scenes import generate_scenes

WIDTH, TYPES = 32, 40


class Size(NamedTuple):
    nodes: int
    edges: int
    words: int
    triplets: int
    predicates: int
    entities: int
    images: int
    boxes: int


SIZES = {
    "small": Size(2000, 20_000, 1000, 2000, 40, 100, 44, 3),
    "usual": Size(200_000, 2_000_000, 40_000, 60_000, 300, 3000, 300, 20),
    "tenfold": Size(2_000_000, 20_000_000, 400_000, 600_000, 3000, 30_000, 3000, 63),
}


def skewed(rng, count, draws):
    """Log-uniform, so that the commonest are hubs and most are rare."""
    return rng.permutation(count)[(count ** rng.random(draws)).astype(np.int64) - 1]


def numbered(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def write_table(file, columns, separator="\t", header=True):
    options = pyarrow.csv.WriteOptions(
        include_header=header, delimiter=separator, quoting_style="none"
    )
    pyarrow.csv.write_csv(pa.table(columns), file, options)


def generate(folder, size, wordnet):
    rng = np.random.default_rng(9)
    _knowledge_base(folder, size, rng)
    words = _triplets(folder, size, wordnet, rng)
    words = pa.concat_arrays([pa.array(words), numbered("w", np.arange(size.words))])
    vectors = rng.normal(size=(100, len(words))).round(4)
    columns = {"word": words} | {str(i): column for i, column in enumerate(vectors)}
    write_table(folder / "words.txt", columns, " ", header=False)
    (folder / "scenes").mkdir()
    generate_scenes(folder / "scenes", size.images, seed=9)
    corners = rng.integers(70, size=(4, size.boxes)) + np.array([[0], [0], [80], [80]])
    write_table(folder / "boxes.tsv", dict(zip(["x1", "y1", "x2", "y2"], corners, strict=True)))
    # A pretrained model's time is its own, and in proportion to the texts.
    (folder / "settings.toml").write_text("language_prior = 0.0\nsteps = 200\n")


def _knowledge_base(folder, size, rng):
    names = numbered("http://example.org/entity/Q", rng.permutation(size.nodes) * 7)
    edges = {
        "head": names.take(rng.integers(size.nodes, size=size.edges)),
        "relation": numbered("P", skewed(rng, TYPES, size.edges)),
        "tail": names.take(skewed(rng, size.nodes, size.edges)),
        "weight": rng.random(size.edges).round(3),
    }
    write_table(folder / "edges.tsv", edges)
    words = (numbered("w", skewed(rng, size.words, size.nodes)) for _ in range(6))
    write_table(
        folder / "nodes.tsv", {"id": names, "text": pc.binary_join_element_wise(*words, " ")}
    )
    values = rng.random(size.nodes * WIDTH, np.float32)
    rows = pa.table({"id": names, "x": pa.FixedSizeListArray.from_arrays(values, WIDTH)})
    pyarrow.parquet.write_table(rows, folder / "x.parquet")


def _triplets(folder, size, wordnet, rng):
    """Returns their words."""
    names = wordnet.names(range(wordnet.num_nodes))

    def words(kind, count):
        plain = (name.removesuffix(f".{kind}.01") for name in names)
        return rng.choice([word for word in plain if word.isalpha()], count, replace=False)

    verbs, nouns = words("v", size.predicates), words("n", size.entities)
    corners = rng.integers(300, size=(8, size.triplets)) + np.tile([[0], [0], [300], [300]], (2, 1))
    fields = (f"{role}_{c}" for role in ("subject", "object") for c in ("x1", "y1", "x2", "y2"))
    columns = {
        "image": np.arange(size.triplets) // 5,
        "subject": nouns[skewed(rng, len(nouns), size.triplets)],
        "predicate": verbs[skewed(rng, len(verbs), size.triplets)],
        "object": nouns[skewed(rng, len(nouns), size.triplets)],
    }
    write_table(folder / "triplets.tsv", columns | dict(zip(fields, corners, strict=True)))
    return [*verbs, *nouns]
