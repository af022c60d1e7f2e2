"""What the readers of records share."""

import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

Fields = dict[str, str]
# Each with its place in the file: ("line", 7, record).
Records = Iterator[tuple[str, int, Any]]

# What R, pandas and people write for an empty cell.
_NOTHING = {"na", "n/a", "nan", "null", "none", "-"}


class RecordError(Exception):
    """A cause, to which the reader adds the file and the place."""


@dataclass(frozen=True, kw_only=True)
class Columns:
    required: tuple[str, ...] = ()
    optional: Set[str]
    # Other names for them, used where the proper one is absent.
    aliases: dict[str, str] = field(default_factory=dict)
    # So many known names make a line the header, and not a title.
    least_in_header: int
    # The field that a JSON record stands for if it is no object.
    bare: str | None = None

    def known(self, names: Iterable[str]) -> list[str]:
        """Each name in its proper form, or "" if it is none of ours."""
        plain = list(map(plain_name, names))
        # Of several other names for one column, the first that `aliases` lists.
        others = {name: other for other, name in reversed(self.aliases.items()) if other in plain}
        aliases = {other: name for name, other in others.items() if name not in plain}
        proper = (aliases.get(name, name) for name in plain)
        return [name if name in self.optional or name in self.required else "" for name in proper]


@lru_cache(1 << 12)
def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip(" \"'#\r\n").lower())


def or_empty(cell: str) -> str:
    return "" if cell.lower() in _NOTHING else cell
