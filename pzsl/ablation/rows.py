"""What each row changes: those of the paper's Table 1, and those that compare the methods."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphstore import InputError
from graphstore.progress import note
from pzsl.training.config import Config, checked_config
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

_NO_LANGUAGE = {"language_prior": 0.0}
_SCORES_ALONE = _NO_LANGUAGE | {"text_match": 0.0}
_DEVISE = {"loss": "hinge", "margin": 3.0, "labels": "frozen", "fanout": 0}
METHODS = {
    "paper-short": Row(None, "paper-short", {}),
    "paper-short-calibrated": Row(None, "paper-short, calibrated", {"calibrate": True}),
    "paper-short-words": Row(None, "paper-short, with embed_words", {"embed_words": True}),
    BASE: Row(None, "default", {}),
    "no-graph": Row(None, "no graph", {"fanout": 0}),
    "frozen": Row(None, "untrained GCN", {"labels": "frozen"}),
    "softmax": Row(None, "full softmax", {"loss": "softmax"}),
    "unbalanced": Row(None, "unbalanced softmax", {"loss": "unbalanced"}),
    "warp": Row(None, "WARP", {"loss": "warp"}),
    "no-language": Row(None, "no language prior", _NO_LANGUAGE),
    # The rest leave it out too, since it would hide what they do.
    "neither": Row(None, "neither that nor the graph", _NO_LANGUAGE | {"fanout": 0}),
    "wsabie": Row(None, "Wsabie", _SCORES_ALONE | {"loss": "warp", "labels": "free"}),
    "devise": Row(None, "DeViSE", _SCORES_ALONE | _DEVISE),
    "conse": Row(None, "ConSE(10)", _NO_LANGUAGE | {"conse": 10}),
    OTHER_ENCODER: Row(None, "other encoder", _NO_LANGUAGE),
}
STUDIES = {"paper": ROWS, "methods": METHODS}


def row_configs(
    base: Config, wanted: Sequence[str], other: str | None, baseline: Config | None = None
) -> dict[str, Config]:
    """The paper's rows or, given the `baseline` for those called paper-short, the methods'.

    `base` names its encoder. Entity names keep that one, as pixels would stay the same.
    """
    rows = METHODS if baseline else ROWS
    numbered = {str(row.number): name for name, row in rows.items() if row.number}
    names = [numbered.get(each, each) for each in wanted]
    if unknown := [name for name in names if name not in rows]:
        numbers = "1 to 15, or " * bool(numbered)
        raise InputError(f"no row {unknown[0]!r}; give {numbers}any of {', '.join(rows)}")
    other = other or (DEFAULT_ENCODER if base.encoder != DEFAULT_ENCODER else None)
    encoders = {"encoder": base.encoder, "name_encoder": base.name_encoder or base.encoder}
    configs = {}
    for name, row in rows.items():
        changes = row.changes | ({"encoder": other} if name == OTHER_ENCODER else {})
        if names and name not in names:
            continue
        if name == OTHER_ENCODER and not other:
            need = f"row {row.number or name} needs --other-encoder, such as a file of word vectors"
            if names:
                raise InputError(need)
            note(f"Left out: {need}")
            continue
        start = baseline if baseline and name.startswith("paper-short") else base
        settings = start.model_dump() | encoders | changes
        if isinstance(settings["fanout"], list):
            layers = row.changes.get("layers", start.layers)
            settings["fanout"] = (start.fanouts + start.fanouts[-1:] * 3)[:layers]
        configs[name] = checked_config(settings, f"row {name}: ")
    return configs


def title_of(row: Row, name: str, config: dict[str, Any]) -> str:
    return Path(config["encoder"]).name if name == OTHER_ENCODER else row.title
