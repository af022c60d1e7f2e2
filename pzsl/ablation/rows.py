"""What each row of the paper's Table 1 changes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphstore import InputError
from graphstore.progress import note
from pzsl.training.config import Config
from workers.text import DEFAULT_ENCODER, NOISE


class Row(NamedTuple):
    # Its number in the paper, if it is there.
    number: int | None
    title: str
    changes: dict[str, Any]


BASE, OTHER_ENCODER = "base", "other-encoder"
_LIMITS = {10: 5, 11: 20, 12: 50, 13: 100}
_NEGATIVES = {6: 5, 7: 20, 8: 50, 9: 100}
ROWS = {
    "no-graph": Row(1, "no graph", {"layers": 0}),
    "layers-1": Row(2, "1 layer", {"layers": 1}),
    BASE: Row(3, "base", {}),
    "layers-3": Row(4, "3 layers", {"layers": 3}),
    "softmax": Row(5, "full softmax", {"loss": "softmax"}),
    **{f"negatives-{n}": Row(i, f"{n} negatives", {"negatives": n}) for i, n in _NEGATIVES.items()},
    **{f"neighbours-{n}": Row(i, f"{n} neighbours", {"fanout": n}) for i, n in _LIMITS.items()},
    "noise": Row(14, "normal noise", {"encoder": NOISE}),
    OTHER_ENCODER: Row(15, "other encoder", {}),
    "neighbours-0": Row(None, "no neighbours", {"fanout": 0}),
    "literal": Row(None, "Eq. 6 as printed", {"loss": "literal"}),
}
TRIPLET_ROWS = "no-graph", "softmax", BASE


def row_configs(base: Config, wanted: Sequence[str], other: str | None) -> dict[str, Config]:
    """`base` names its encoder. Entity names keep that one, as pixels would stay the same."""
    numbered = {str(row.number): name for name, row in ROWS.items() if row.number}
    names = [numbered.get(each, each) for each in wanted]
    if unknown := [name for name in names if name not in ROWS]:
        raise InputError(f"no row {unknown[0]!r}; give 1 to 15, or any of {', '.join(ROWS)}")
    other = other or (DEFAULT_ENCODER if base.encoder != DEFAULT_ENCODER else None)
    configs = {}
    for name, row in ROWS.items():
        changes = {"encoder": other} if name == OTHER_ENCODER else row.changes
        if names and name not in names:
            continue
        if name == OTHER_ENCODER and not other:
            if names:
                raise InputError("row 15 needs --other-encoder, such as a GloVe file")
            note("Leaving out row 15, which needs --other-encoder, such as a GloVe file")
            continue
        settings = base.model_dump() | {"name_encoder": base.name_encoder or base.encoder} | changes
        if isinstance(settings["fanout"], list):
            layers = row.changes.get("layers", base.layers)
            settings["fanout"] = (base.fanouts + base.fanouts[-1:] * 3)[:layers]
        configs[name] = Config.model_validate(settings)
    return configs


def title_of(name: str, config: dict[str, Any]) -> str:
    return Path(config["encoder"]).name if name == OTHER_ENCODER else ROWS[name].title
