"""An evaluation as a table."""

from typing import Any

from pzsl.evaluation.metrics import KS
from pzsl.tables import Table

_ROWS = {
    "generalized": "Unseen, among all predicates (generalized)",
    "traditional": "Unseen, among the unseen (traditional)",
    "seen": "Seen, among all predicates",
    "harmonic": "Harmonic mean of seen and unseen, per class",
    "area": "Area under the seen/unseen curve",
    "validation": "Seen, on validation images",
    "entities": "Entities",
    "triplets_generalized": "Unseen triplets (generalized)",
    "triplets_traditional": "Unseen triplets (traditional)",
}
BASELINES = {"uniform": "uniform guessing", "frequency_oracle": "test-frequency oracle"}


def results_table(results: dict[str, Any]) -> Table:
    steps, predicates, pairs = results["steps"], results["predicates"], results["test_pairs"]
    title = [
        f"Trained on {results['inputs']} for {steps['done']:,} of {steps['planned']:,} steps.",
        *(
            f"{group.capitalize()}: {predicates[group]:,} predicates, {pairs[group]:,} test pairs."
            for group in ("seen", "unseen")
        ),
    ]
    for confidence, each in results.get("specific", {}).items():
        answered, right = map(percentage, each.values())
        title.append(f"--specific {confidence}: {answered}% of pairs answered, {right}% rightly.")
    if captions := results.get("captions"):
        ours, theirs = (
            "{exact:.1f}% exact phrases, BLEU {bleu:.1f}".format(**captions[key])
            for key in ("model", "most_frequent")
        )
        title.append(f"Captions: {ours}. The commonest phrase for the true names: {theirs}.")
    baselines = {f"  {BASELINES[key]}": each for key, each in results["baselines"].items()}
    rows = [
        [name, *map(percentage, source[metric].values())]
        for metric, name in _ROWS.items()
        for name, source in ({name: results} | baselines).items()
        if metric in source
    ]
    return Table("\n".join(title), ["Per cent", *(f"Hit@{k}" for k in KS)], rows)


def percentage(value: float | None) -> str:
    """A blind guess at a whole triplet is right far less than once in a thousand."""
    return "-" if value is None else f"{value:.0e}" if 0 < value < 0.05 else f"{value:.1f}"
