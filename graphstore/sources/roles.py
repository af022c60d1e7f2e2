"""Which columns of a table are the source, the destination, the type and the weight."""

import re
from collections.abc import Mapping

from graphstore.errors import InputError
from graphstore.tables.table import Table, is_number, plain

# A column's name, its number counted from 1, or "none".
Choices = Mapping[str, str | int]

_NODE = "(node|entity|vertex|user|paper)?(id|name|label|uri)?"
_WORDS = {
    "src": f"(src|source|from|head|subject|start|citing|follower|parent|user){_NODE}"
    f"|(node|id|entity|vertex|user|protein)_?(1|a)|u|h|s",
    "dst": f"(dst|dest|destination|target|to|tail|object|end|cited|followee|child|item){_NODE}"
    f"|(node|id|entity|vertex|user|protein)_?(2|b)|v|t|o",
    "type": "(e|edge|rel|relation)?type(id|s)?|(rel|relation|relationship|predicate)(id|name)?|r|p",
    "weight": "(edge)?weights?|w|score|rating|strength",
}


def is_edge_header(cells: list[str], choices: Choices) -> bool:
    """Whether the row has the names chosen, or words for both ends of an edge."""
    words = set(map(plain, cells))
    if names := {plain(str(c)) for c in choices.values() if not str(c).isdecimal()} - {"none"}:
        return names <= words
    # Single letters are as likely to be nodes.
    words = {word for word in words if len(word) > 1}
    return all(any(re.fullmatch(_WORDS[role], word) for word in words) for role in ("src", "dst"))


def find_roles(table: Table, choices: Choices) -> dict[str, int]:
    """Chosen columns first, then those that the header names, then by position."""
    roles = {
        role: _chosen(table, role, choice)
        for role, choice in choices.items()
        if str(choice).lower() != "none" or role in ("src", "dst")
    }
    if len(set(roles.values())) < len(roles):
        raise InputError(f"{table.path}: one column is chosen for two purposes")
    possible = list(_WORDS) if table.width > 2 else ["src", "dst"]
    for role in [role for role in possible if role not in choices]:
        named = enumerate(map(plain, table.header or ()))
        found = [i for i, w in named if re.fullmatch(_WORDS[role], w) and i not in roles.values()]
        if len(found) > 1:
            options = " or ".join(map(table.title, found))
            raise InputError(f"{table.path}: {options} could be the {role}; choose with --{role}")
        if found:
            roles[role] = found[0]
    ends = [role for role in ("src", "dst") if role not in roles]
    free = [column for column in range(table.width) if column not in roles.values()]
    if table.header:  # A row index that pandas saved is no end of an edge.
        free = [column for column in free if table.header[column] not in ("", "index")] or free
    if ends and len(free) == len(ends):
        return roles | dict(zip(ends, free, strict=True))
    if len(ends) == 2 and table.width == 3 and not choices:
        return _three_columns(table)
    if ends:
        raise _undecided(table)
    return roles


def _chosen(table: Table, role: str, choice: str | int) -> int:
    header = table.header or []
    if str(choice).isdecimal() and 1 <= int(choice) <= table.width:
        return int(choice) - 1
    for found in (
        [i for i, name in enumerate(header) if name == choice],
        [i for i, name in enumerate(header) if plain(name) == plain(str(choice))],
    ):
        if len(found) == 1:
            return found[0]
    columns = ", ".join(header) if header else f"1 to {table.width}"
    raise InputError(f"{table.path}: --{role} {choice} is not one of its columns: {columns:.200}")


def _three_columns(table: Table) -> dict[str, int]:
    """Triples, or weighted edges. Three whole numbers could be either, or have a timestamp."""
    rows = [row for row in table.sample if len(row) == 3]
    first, middle, last = ([row[i] for row in rows] for i in range(3))
    # Most, so that one bad value is reported with its line; 0,5 too, for the same reason.
    numeric = [
        2 * sum(is_number(cell.replace(",", ".")) for cell in column) > len(rows)
        for column in (first, middle, last)
    ]
    whole = all(cell.lstrip("-").isdecimal() for cell in last)
    if numeric[2] and numeric[0] == numeric[1] and not (numeric[0] and whole):
        return {"src": 0, "dst": 1, "weight": 2}
    # Ends share names with each other, and are more varied than relations.
    ends_first = len(set(first) & set(middle)) > len(set(first) & set(last))
    if not numeric[1] and not ends_first and len(set(middle)) <= 2 * len(set(last)):
        return {"src": 0, "type": 1, "dst": 2}
    raise _undecided(table)


def _undecided(table: Table) -> InputError:
    if table.width < 2:
        return InputError(f"{table.path}: has one column, but an edge needs two; try --separator")
    return InputError(
        f"{table.path}: cannot tell what its {table.width} columns are; choose them by name or "
        "number with --src, --dst and, if there are such, --type and --weight"
    )
