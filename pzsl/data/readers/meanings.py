"""A user's table of what phrases mean."""

from pathlib import Path
from typing import NamedTuple

from graphstore import Graph
from pzsl.data.nodes import node_named
from pzsl.data.readers.fields import Columns, Fields, RecordError, or_empty
from pzsl.data.readers.records import read_records
from pzsl.data.triplet import clean_name

_COLUMNS = Columns(
    required=("phrase",),
    optional={"node", "definition", "kind"},
    aliases={"label": "phrase", "name": "phrase", "predicate": "phrase", "synset": "node"},
    least_in_header=1,
)


class Meaning(NamedTuple):
    """`kind` is "predicate", "entity" or "". Any field but `phrase` may be empty."""

    phrase: str
    node: str = ""
    definition: str = ""
    kind: str = ""


def read_meanings(path: Path, graph: Graph | None) -> list[Meaning]:
    earlier: dict[tuple[str, str], Meaning] = {}

    def meaning(fields: Fields) -> Meaning:
        node, kind = fields.get("node", ""), or_empty(fields.get("kind", "")).lower()
        if kind not in ("", "predicate", "entity"):
            raise RecordError(f"kind is {kind!r}, not predicate or entity")
        if not or_empty(node) and (graph is None or graph.find([node])[0] < 0):
            node = ""
        if node and graph is None:
            raise RecordError(f"the node {node} needs --graph")
        if node and graph is not None and not (node := node_named(graph, node) or ""):
            raise RecordError(f"{graph.path} has no node {fields['node']}")
        definition = " ".join(or_empty(fields.get("definition", "")).split())
        found = Meaning(clean_name(fields["phrase"]), node, definition, kind)
        if earlier.setdefault((found.phrase, kind), found) != found:
            raise RecordError(f"{found.phrase} already has another meaning")
        return found

    return list(read_records(path, _COLUMNS, meaning))
