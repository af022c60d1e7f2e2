"""An ablation's folder, and its tables of means and spreads."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from graphstore import InputError
from graphstore.files import read_json
from pzsl.ablation.paired import paired_table
from pzsl.ablation.rows import BASE, STUDIES, TRIPLET_ROWS, title_of
from pzsl.evaluation.metrics import KS
from pzsl.evaluation.table import BASELINES, percentage
from pzsl.manifest import read_manifest
from pzsl.tables import Table

FORMAT_VERSION = 1
MANIFEST = "ablation.json"
RESULTS = "results.json"

Column = tuple[str, int]
_PAPERS = [*(("generalized", k) for k in (5, 10, 20)), *(("traditional", k) for k in KS)]
_PREDICATE_COLUMNS = [*_PAPERS, ("seen", 5), ("harmonic", 5), ("area", 5)]
_METHOD_COLUMNS = [
    ("generalized", 5),
    ("traditional", 1),
    ("traditional", 5),
    *_PREDICATE_COLUMNS[-3:],
]
_TRIPLET_COLUMNS = [(f"triplets_{metric}", k) for metric, k in _PAPERS]


@dataclass(frozen=True)
class Ablation:
    study: str
    # For each row, the results of `pzsl eval` by the run's folder.
    rows: dict[str, dict[Path, dict[str, Any]]]

    @classmethod
    def load(cls, folder: Path, rows: Iterable[str] = (), splits: int | None = None) -> Self:
        """The runs that are finished."""
        study = cls.base_of(folder).get("study", "paper")
        rows = rows or STUDIES[study]
        numbers = range(splits or len(list(folder.glob("data-*"))))
        files = {name: [folder / f"{name}-{n}" / RESULTS for n in numbers] for name in rows}
        found = {
            name: {file.parent: cls.results_in(file) for file in group if file.exists()}
            for name, group in files.items()
        }
        if not any(found.values()):
            raise InputError(f"{folder}: has no finished run yet; run its command again")
        return cls(study, {name: runs for name, runs in found.items() if runs})

    @staticmethod
    def base_of(folder: Path) -> dict[str, Any]:
        return read_manifest(folder / MANIFEST, FORMAT_VERSION, ["base"])["base"]

    @staticmethod
    def results_in(file: Path) -> dict[str, Any]:
        results = read_json(file)
        if not isinstance(results, dict) or "config" not in results:
            raise InputError(f"{file}: damaged; delete it and run the command again")
        return results

    def as_json(self) -> dict[str, Any]:
        return {
            name: {"number": STUDIES[self.study][name].number, "splits": list(runs.values())}
            | {metric: spreads(runs.values(), metric) for metric in _metrics(runs.values())}
            for name, runs in self.rows.items()
        }

    def tables(self) -> list[Table]:
        scored = [each for runs in self.rows.values() for each in runs.values() if "inputs" in each]
        if not scored:
            return [Table("Every run diverged; lower learning_rate.", [""], [])]
        about = f"from {scored[0]['inputs']}. "
        about += "Hit@k in per cent, as mean ± standard deviation over the splits."
        if self.study == "methods":
            tables = [self._table(f"The methods, {about}", self.rows, _METHOD_COLUMNS)]
            by_split = {
                self._label(name): {_split_of(folder): each for folder, each in runs.items()}
                for name, runs in self.rows.items()
            }
            if BASE in self.rows and len(self.rows) > 1:
                tables.append(paired_table(by_split.pop(self._label(BASE)), by_split))
            return tables
        tables = [
            self._table(f"Table 1: unseen predicates, {about}", self.rows, _PREDICATE_COLUMNS)
        ]
        if "triplets_generalized" in scored[0]:
            title = "Table 2: whole triplets with unseen predicates."
            tables.append(self._table(title, TRIPLET_ROWS, _TRIPLET_COLUMNS))
        return tables

    def _label(self, name: str) -> str:
        row, results = STUDIES[self.study][name], next(iter(self.rows[name].values()))
        title = title_of(row, name, results["config"])
        return f"{row.number or '+'}: {title}" if self.study == "paper" else title

    def _table(self, title: str, names: Iterable[str], columns: Sequence[Column]) -> Table:
        most = max(map(len, self.rows.values()))
        lines, baselines = [], {}
        for name in filter(self.rows.__contains__, names):
            runs = list(self.rows[name].values())
            scored = [each for each in runs if "diverged" not in each]
            label = self._label(name)
            label += f" ({len(runs)} of {most} splits)" * (len(runs) < most)
            label += f" ({len(runs) - len(scored)} diverged)" * (len(scored) < len(runs))
            lines.append([label, *_cells(scored, columns)])
            for folder, each in self.rows[name].items():
                if "baselines" in each:
                    baselines[_split_of(folder)] = each["baselines"]
        for key, label in BASELINES.items():
            if any(cells := _cells([each[key] for each in baselines.values()], columns)):
                lines.append([label, *cells])
        return Table(title, _header(columns), lines)


def _split_of(run: Path) -> str:
    return run.name.rpartition("-")[2]


def comparison(runs: dict[str, dict[str, Any]]) -> Table:
    """Table 1's columns, for runs that may share no split."""
    rows = [[name, *_cells([each], _PREDICATE_COLUMNS)] for name, each in runs.items()]
    return Table("Hit@k in per cent.", _header(_PREDICATE_COLUMNS), rows)


def _header(columns: Sequence[Column]) -> list[str]:
    header, last = [""], ""
    for metric, k in columns:
        header.append(f"@{k}" if metric == last else f"{metric.removeprefix('triplets_')} @{k}")
        last = metric
    return header


def spreads(results: Iterable[dict[str, Any]], metric: str) -> dict[str, dict[str, float | None]]:
    """The mean and the standard deviation of each Hit@k, over the results that have it."""
    found = [each[metric] for each in results if metric in each]
    values = {f"hit@{k}": [v for each in found if (v := each[f"hit@{k}"]) is not None] for k in KS}
    return {
        key: {"mean": statistics.mean(each), "std": statistics.stdev(each) if each[1:] else None}
        for key, each in values.items()
        if each
    }


def _metrics(results: Iterable[dict[str, Any]]) -> list[str]:
    pairs = (pair for each in results for pair in each.items())
    return list({key: None for key, value in pairs if isinstance(value, dict) and "hit@1" in value})


def _cells(results: list[dict[str, Any]], columns: Sequence[Column]) -> list[str]:
    found = (spreads(results, metric).get(f"hit@{k}") for metric, k in columns)
    return [_cell(**each) if each else "" for each in found]


def _cell(mean: float | None, std: float | None) -> str:
    return percentage(mean) + (f" ± {std:.1f}" if std and std >= 0.05 else "")
