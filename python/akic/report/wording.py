"""An `Evaluation`'s summary in words, for the terminal and the report alike."""

from typing import Any

from akic._errors import some_of

Summary = dict[str, Any]

_MEASURES = {
    "accuracy": ("accuracy", ".1%"),
    "balanced_accuracy": ("balanced accuracy", ".1%"),
    "map": ("mean average precision", ".1%"),
    "r2": ("R squared", ".3f"),
    "mean_absolute_error": ("mean absolute error", ".4g"),
    "rank_correlation": ("rank correlation", ".3f"),
}


def headline(summary: Summary) -> list[tuple[str, str, str]]:
    """Return the name, value and interval of each measure that is defined."""
    rows = []
    for key, (name, form) in _MEASURES.items():
        if (value := summary.get(key)) is not None:
            if key == "map" and summary["ap_method"] == "voc07":
                name = "mean 11-point average precision"
            ends = (format(end, form) for end in summary["intervals"].get(key, ()))
            rows.append((name, format(value, form), " to ".join(ends)))
    return rows


def group_rows(summary: Summary) -> list[tuple[str, ...]]:
    """Return a header and a row for each group, the weakest first, or nothing without groups."""
    if not (groups := summary.get("groups")):
        return []
    # The other measures say little of a group that holds few classes or one value.
    key = next(key for key in ("accuracy", "mean_absolute_error", "map") if key in summary)
    name, form = _MEASURES[key]
    sign = -1 if key == "mean_absolute_error" else 1
    defined = [(group, own) for group, own in groups.items() if own[key] is not None]
    ranked = sorted(defined, key=lambda pair: sign * pair[1][key])
    rows = [(group, str(own["images"]), format(own[key], form)) for group, own in ranked]
    return [("group", "images", name), *rows]


def remarks(summary: Summary) -> list[str]:
    lines = list(summary["notes"])
    for name, point in summary.get("thresholds", {}).items():
        lines.append(
            f"{name} is always predicted from a probability of {point['probability']:.2g}. In all, "
            f"{point['found']} of {point['positives']} are found, with {point['false_alarms']} "
            f"false alarms among {point['negatives']} others."
        )
    if names := summary.get("without_positives"):
        lines.append(f"Left out of the mean, with no positive image: {some_of(names)}")
    if names := summary.get("unknown_classes"):
        lines.append(f"Classes of the data that the model does not know: {some_of(names)}")
    return lines
