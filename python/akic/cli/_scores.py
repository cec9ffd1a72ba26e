"""Measures as lines of text."""

from typing import Any

from akic._errors import some_of
from akic.cli._console import aligned


def score_lines(summary: dict[str, Any], *, by_class: bool) -> list[str]:
    """Lay out an `Evaluation`'s summary."""
    measure = (
        "11-point average precision" if summary["ap_method"] == "voc07" else "average precision"
    )
    totals = {
        "accuracy": summary.get("accuracy"),
        "balanced accuracy": summary.get("balanced_accuracy"),
        f"mean {measure}": summary["map"],
    }
    lines = aligned([(name, f"{value:.1%}") for name, value in totals.items() if value is not None])
    if by_class:
        rows = [(name, f"{value:.1%}") for name, value in summary["ap"].items()]
        lines = [*aligned([("class", "AP"), *rows]), "", *lines]
    if names := summary["without_positives"]:
        lines.append(f"Left out of the mean, with no positive image: {some_of(names)}")
    if names := summary["unknown_classes"]:
        lines.append(f"Classes of the data that the model does not know: {some_of(names)}")
    return lines
