"""The settings that shape the network."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Weight = Annotated[float, Field(ge=0, le=1000)]


class Design(BaseModel):
    """The defaults are the preset `paper-short`."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    dim: Annotated[int, Field(ge=1, le=8192)] = 256
    layers: Annotated[int, Field(ge=0, le=8)] = 2
    labels: Literal["pinsage", "residual", "frozen", "free"] = "pinsage"
    fusion: Literal["deep", "shallow"] = "deep"
    text_match: Weight = 0.0
    conse: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.labels == "pinsage" and self.text_match:
            raise ValueError('labels = "pinsage" leaves the space of text; set text_match = 0')
        return self
