"""Visual Genome's alias files."""

from pathlib import Path

from graphstore import InputError
from graphstore.tables.blocks import Dialect, read_blocks
from pzsl.data.triplet import clean_name


def read_aliases(folder: Path) -> list[dict[str, str]]:
    """The preferred name of each predicate, and of each entity."""
    files = [folder / f"{kind}_alias.txt" for kind in ("relationship", "object")]
    if not any(map(Path.is_file, files)):
        raise InputError(f"{folder}: holds neither {files[0].name} nor {files[1].name}")
    return [_preferred(file) if file.is_file() else {} for file in files]


def _preferred(file: Path) -> dict[str, str]:
    """Each line lists names for one thing, the preferred one first."""
    preferred: dict[str, str] = {}
    for block in read_blocks(file, Dialect(ord(","))):
        for line, cells in block.rows():
            if len(cells) == 1 and set(cells[0]) & set("\t;|"):
                raise InputError(f"{file}, line {line}: separate the names by commas")
            names = list(filter(None, map(clean_name, cells)))
            for name in names:
                preferred.setdefault(name, preferred.get(names[0], names[0]))
    return preferred
