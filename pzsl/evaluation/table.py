"""An evaluation as text."""

from typing import Any

from pzsl.evaluation.metrics import KS

_ROWS = {
    "generalized": "Unseen, among all predicates (generalized)",
    "traditional": "Unseen, among the unseen (traditional)",
    "seen": "Seen, among all predicates",
    "harmonic": "Harmonic mean of seen and unseen, per class",
    "area": "Area under the seen/unseen curve",
    "validation": "Seen, on validation images",
    "entities": "Entities",
}
_BASELINES = {"uniform": "  uniform guessing", "frequency_oracle": "  test-frequency oracle"}


def results_table(results: dict[str, Any]) -> str:
    steps, predicates, pairs = results["steps"], results["predicates"], results["test_pairs"]
    lines = [
        f"Trained on {results['inputs']} for {steps['done']:,} of {steps['planned']:,} steps.",
        *(
            f"{group.capitalize()}: {predicates[group]:,} predicates, {pairs[group]:,} test pairs."
            for group in ("seen", "unseen")
        ),
        "",
        _line("Per cent", [f"Hit@{k}" for k in KS]),
    ]
    for metric, title in _ROWS.items():
        sources = {title: results} | {_BASELINES[k]: v for k, v in results["baselines"].items()}
        for name, source in sources.items():
            if metric in source:
                values = source[metric].values()
                lines.append(_line(name, ["-" if v is None else f"{v:.1f}" for v in values]))
    return "\n".join(lines)


def _line(title: str, cells: list[str]) -> str:
    return f"{title:<44}" + "".join(f"{cell:>7}" for cell in cells)
