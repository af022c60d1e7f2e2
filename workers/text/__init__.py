"""First embeddings: vectors for definitions and names, from a pretrained encoder."""

from workers.text.encoder import DEFAULT_ENCODER, TextEncoder
from workers.text.model import NOISE
from workers.text.nodes import embed_graph, encoder_for, node_vectors

__all__ = ["DEFAULT_ENCODER", "NOISE", "TextEncoder", "embed_graph", "encoder_for", "node_vectors"]
