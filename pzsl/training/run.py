"""A run folder: what was trained on what, and the files that hold the result."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from graphstore import Graph, InputError
from graphstore.storage.atomic import replace_file
from graphstore.storage.metadata import digest
from pzsl.data.dataset import Dataset
from pzsl.hex.graph import HexGraph
from pzsl.hex.hierarchy import Hierarchy
from pzsl.hex.outputs import Outputs
from pzsl.manifest import read_manifest
from pzsl.regions.store import regions_fingerprint
from pzsl.training.config import FILE_SETTINGS, Config
from pzsl.validation import first_problem
from workers.text import TextEncoder

FORMAT_VERSION = 1
MANIFEST = "run.json"
VECTORS = "vectors.safetensors"
CHECKPOINT = "checkpoint.safetensors"
MODEL = "model.safetensors"
STARTS = "starts.jsonl"
CURVES = "tensorboard"
PILOT = "pilot"


class Fingerprints(BaseModel):
    graph: str
    data: str
    encoder: str
    name_encoder: str
    language_model: str
    regions: str | None  # None without pixels.


@dataclass(frozen=True, kw_only=True)
class Run:
    folder: Path
    config: Config
    graph: str
    data: Path
    fingerprints: Fingerprints
    # The seen predicates that a pilot run holds out, so that calibration can be fitted on them.
    pretend_unseen: list[str] = field(default_factory=list)
    hierarchy: Hierarchy | None = None
    is_pilot: bool = False

    @property
    def stages(self) -> list[Self]:
        """Its pilot, if it has one, and then itself."""
        if self.is_pilot or not self.pretend_unseen:
            return [self]
        return [replace(self, folder=self.folder / PILOT, is_pilot=True), self]

    @property
    def coarse(self) -> list[str]:
        return self.hierarchy.coarse if self.hierarchy else []

    def outputs(self, graph: HexGraph, seen_biases: np.ndarray) -> Outputs:
        return Outputs(graph, self.config.loss == "logistic", seen_biases)

    def language_model(self) -> TextEncoder:
        model = TextEncoder(self.config.language_model, masked=True)
        if model.fingerprint != self.fingerprints.language_model:
            raise InputError(f"{model.name}: is not the language model that {self.folder} used")
        return model

    @property
    def vectors_file(self) -> Path:
        return (self.folder.parent if self.is_pilot else self.folder) / VECTORS

    @property
    def has_pixels(self) -> bool:
        return self.fingerprints.regions is not None

    @classmethod
    def load(cls, folder: Path, graph: str | None = None, data: Path | None = None) -> Self:
        """`graph` and `data` are where those are now, if they have moved."""
        file = folder / MANIFEST
        record = read_manifest(file, FORMAT_VERSION, ())
        record |= {key: place for key, place in (("graph", graph), ("data", data)) if place}
        try:
            return TypeAdapter(cls).validate_python(record | {"folder": folder.resolve()})
        except ValidationError as error:
            raise InputError(f"{file}: {first_problem(error)}") from None

    def write_manifest(self, folder: Path) -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "config": self.config.model_dump(),
            "graph": self.graph,
            "data": str(self.data),
            "fingerprints": self.fingerprints.model_dump(),
            "pretend_unseen": self.pretend_unseen,
            "hierarchy": self.hierarchy and asdict(self.hierarchy),
        }
        replace_file(folder / MANIFEST, json.dumps(record, indent=1).encode())

    def check_resumes(self, earlier: "Run") -> None:
        ours, theirs = self._identity(), earlier._identity()
        for name in ours:
            if ours[name] != theirs[name]:
                raise InputError(
                    f"{self.folder}: holds a run with another {name} ({theirs[name]}, not "
                    f"{ours[name]}); choose another --out"
                )

    def check_inputs(self, graph: Graph, dataset: Dataset) -> None:
        regions = regions_fingerprint(dataset) if self.has_pixels else None
        found = {"graph": graph.fingerprint, "data": dataset.fingerprint, "regions": regions}
        for name, fingerprint in found.items():
            if fingerprint != getattr(self.fingerprints, name):
                path = self.graph if name == "graph" else self.data
                raise InputError(f"{path}: does not hold the {name} that {self.folder} trained on")

    def _identity(self) -> dict[str, Any]:
        # Files may move, so they count by content and not by name.
        contents = {f"{name} fingerprint": value for name, value in self.fingerprints}
        contents["hierarchy"] = self.hierarchy and digest(asdict(self.hierarchy))
        return self.config.model_dump(exclude=set(FILE_SETTINGS)) | contents
