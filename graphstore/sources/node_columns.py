"""Which columns of a table are the node, its text and its features."""

import re

from graphstore.errors import InputError
from graphstore.tables.table import Table, is_number, plain

_ID_WORDS = "|(node|entity|paper|user|item|q)?(id|name)|node|entity|key|synset|uri"
_ID_COLUMNS = ("id", "nodeid", "node")
_TEXT_WORDS = ("text", "description", "definition", "gloss", "abstract", "label", "title", "name")


def is_node_header(cells: list[str], text: bool) -> bool:
    first, *others = map(plain, cells)
    if "id" in others and (first in _TEXT_WORDS or not text):
        return True
    if not others or not re.fullmatch(_ID_WORDS, first):
        return False
    # A node may be called "name" or "key", but then its text is no column's name.
    if text:
        return first == "id" or any(word in _TEXT_WORDS for word in others)
    return not all(map(is_number, cells[1:])) or cells[1:] == list(map(str, range(len(others))))


def find_id_column(table: Table) -> int:
    words = list(map(plain, table.header or ()))
    # An unnamed first column is a row index that pandas saved, perhaps beside the real ids.
    beside_index = ["name"] if words[:1] == [""] and len(words) > 2 else []
    wanted = (*_ID_COLUMNS, *beside_index, "index")
    return next((words.index(word) for word in wanted if word in words), 0)


def find_value_columns(table: Table) -> list[int]:
    header, id_column = table.header, find_id_column(table)
    others = [column for column in range(table.width) if column != id_column]
    return [c for c in others if not header or header[c] not in ("", "index")] or others


def find_text_column(table: Table) -> int:
    others = find_value_columns(table)
    named = {plain(table.header[column]): column for column in others} if table.header else {}
    for word in _TEXT_WORDS:
        if word in named:
            return named[word]
    if len(others) > 1:
        raise InputError(f"{table.path}: cannot tell which column to use; name one of them text")
    return others[0]
