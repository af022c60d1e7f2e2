"""The settings that decide what a run learns."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from graphstore import InputError
from graphstore.files import read_settings
from pzsl.captions.schedule import Decay
from pzsl.choices import Loss, Precision
from pzsl.model.design import Design, Weight
from pzsl.validation import first_problem

Count = Annotated[int, Field(ge=1)]
Limit = Annotated[int, Field(ge=-1)]
Hop = Limit | dict[str, Limit]
Chance = Annotated[float, Field(ge=0.001, le=1)]

# Each of these may name a file or a folder.
FILE_SETTINGS = "encoder", "name_encoder", "language_model", "hierarchy"
_WITH_HIERARCHY = "hex", "logistic"


class Config(Design):
    """The defaults are the preset `paper-short`; `make_config()` gives the preset `default`."""

    seed: int = 0
    encoder: str | None = None
    # For the entity names that stand in for pixels, if not the same.
    name_encoder: str | None = None
    embed_words: bool = False
    # A count, or one for each edge type; or a list of those, from the labels outward.
    fanout: Hop | list[Hop] = 10
    geometry_with_pixels: bool = False
    loss: Loss = "unbalanced"
    negatives: Count = 10
    margin: Weight = 1.0
    hierarchy: str | None = None
    vagueness: Chance = 0.5
    captions: bool = False
    scheduled_sampling: Decay = "none"
    final_truth: Chance = 0.5
    balance: Annotated[float, Field(ge=0, le=1)] = 0.0
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    prior: Weight = 0.0
    language_prior: Weight = 0.0
    language_model: str = "distilbert/distilbert-base-uncased"
    calibrate: bool = False
    steps: Count = 1500
    batch_size: Annotated[int, Field(ge=1, le=1 << 20)] = 128
    batch_unit: Literal["pairs", "images"] = "pairs"
    optimizer: Literal["adam", "sgd"] = "adam"
    precision: Precision = "auto"
    learning_rate: Annotated[float, Field(gt=0, lt=1e30)] = 0.001
    weight_decay: Weight = 0.0
    warmup_steps: Annotated[int, Field(ge=0)] = 0
    # The shares of `steps` after which the rate drops to a tenth.
    decay_at: list[Annotated[float, Field(gt=0, lt=1)]] = Field([100 / 150, 130 / 150])

    @field_validator("fanout", mode="wrap")
    @classmethod
    def _is_a_fanout(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:  # It would complain once for each form that is allowed.
            raise ValueError("give a count or -1, a table of those by type, or a list") from None

    @model_validator(mode="after")
    def _has_a_fanout_a_layer(self) -> Self:
        if len(self.fanouts) != self.layers:
            raise ValueError(f"fanout must list {self.layers} hops, one for each layer")
        return self

    @model_validator(mode="after")
    def _balances_pairs(self) -> Self:
        if self.balance and self.batch_unit != "pairs":
            raise ValueError("batches of images cannot be balanced; set balance = 0")
        return self

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        if self.hierarchy and not self.has_hierarchy:
            raise ValueError('a hierarchy needs the loss "hex" or "logistic"')
        if self.has_hierarchy and (self.labels == "free" or self.conse):
            raise ValueError(f'the loss "{self.loss}" goes with neither free labels nor conse')
        if self.scheduled_sampling != "none" and not self.captions:
            raise ValueError("scheduled_sampling needs captions = true")
        return self

    @property
    def has_hierarchy(self) -> bool:
        return self.loss in _WITH_HIERARCHY

    @property
    def design(self) -> Design:
        return Design(**self.model_dump(include=set(Design.model_fields)))

    @property
    def fanouts(self) -> list[Hop]:
        return self.fanout if isinstance(self.fanout, list) else [self.fanout] * self.layers

    def rate_at(self, step: int) -> float:
        drops = sum(step >= round(share * self.steps) for share in self.decay_at)
        return self.learning_rate * min(1, (step + 1) / max(1, self.warmup_steps)) * 0.1**drops


PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "embed_words": True,
        "labels": "residual",
        "layers": 1,
        "dim": 512,
        "fanout": 100,
        "fusion": "shallow",
        "text_match": 4.0,
        "loss": "adjusted",
        "balance": 0.5,
        "dropout": 0.5,
        "prior": 0.55,
        "language_prior": 0.75,
        "calibrate": True,
        "steps": 500,
        "batch_size": 256,
        "learning_rate": 0.0015,
        "weight_decay": 1.0,
    },
    "paper-short": {},
    "paper": {
        "dim": 512,
        "steps": 150_000,
        "batch_size": 4,
        "batch_unit": "images",
        "optimizer": "sgd",
        "learning_rate": 0.002,
        "warmup_steps": 500,
    },
}


def make_config(preset: str = "default", file: Path | None = None, **options: Any) -> Config:
    """The preset, overridden by the TOML file, overridden by the options that are not None."""
    if preset not in PRESETS:
        raise InputError(f"no preset {preset!r}; choose from {', '.join(PRESETS)}")
    written: dict[str, Any] = {}
    if file:
        try:
            written = tomllib.loads(read_settings(file))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"{file}: not TOML: {error}") from None
    chosen = written | {name: value for name, value in options.items() if value is not None}
    # These two help to rank unseen predicates, but would make a hierarchy overconfident.
    sober = (
        {"calibrate": False, "language_prior": 0.0} if chosen.get("loss") in _WITH_HIERARCHY else {}
    )
    try:
        return checked_config(PRESETS[preset] | sober | chosen)
    except InputError:
        checked_config(PRESETS[preset] | written, f"{file}: ")  # To name it, if it is the cause.
        raise


def checked_config(settings: Any, place: str = "") -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise InputError(place + first_problem(error)) from None
