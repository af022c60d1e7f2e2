"""Visual Genome's alias files."""

from pathlib import Path

from graphstore import InputError
from graphstore.files import open_text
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
    with open_text(file) as lines:
        for line in lines:
            names = list(filter(None, map(clean_name, line.split(","))))
            for name in names:
                preferred.setdefault(name, preferred.get(names[0], names[0]))
    return preferred
