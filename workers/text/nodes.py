"""First embeddings of a graph's nodes."""

import numpy as np

from graphstore import Graph, InputError
from workers.text.encoder import DEFAULT_ENCODER, TextEncoder

TEXT_FEATURES = "text"
_BATCH = 1024


def embed_graph(graph: Graph, encoder: TextEncoder, overwrite: bool = False) -> None:
    """Add every node's embedded text to the store, as the features `text`."""
    batches = (
        graph.texts(np.arange(start, min(start + _BATCH, graph.num_nodes)))
        for start in range(0, graph.num_nodes, _BATCH)
    )
    graph.add_features(
        TEXT_FEATURES,
        encoder.encode_batches(batches, graph.num_nodes, "Embedding nodes"),
        attributes={"encoder": encoder.name, "encoder_fingerprint": encoder.fingerprint},
        overwrite=overwrite,
    )


def encoder_for(graph: Graph, name: str | None) -> TextEncoder:
    """The encoder named, else the one that embedded the store, else the default."""
    try:
        return TextEncoder(name or _stored(graph).get("encoder", DEFAULT_ENCODER))
    except InputError as error:
        hint = "" if name else f"; it embedded {graph.path}, so give --encoder where it is now"
        raise InputError(f"{error}{hint}") from None


def node_vectors(graph: Graph, nodes: np.ndarray, encoder: TextEncoder) -> np.ndarray:
    """The nodes' vectors: the store's if this encoder made them. The store is never written."""
    if _stored(graph).get("encoder_fingerprint") == encoder.fingerprint:
        return graph.features(TEXT_FEATURES)[nodes]
    return encoder.encode(graph.texts(nodes), "Embedding nodes")


def _stored(graph: Graph) -> dict[str, str]:
    return graph.features(TEXT_FEATURES).attributes if TEXT_FEATURES in graph.feature_names else {}
