"""akic check"""

import sys
from typing import Any

import click

import akic
from akic.cli import _options as o
from akic.cli._console import aligned, show

_SECTIONS = {
    "errors": "Errors",
    "problems": "Images that cannot be read",
    "notes": "Notes on the files and labels",
    "rare_classes": "Classes with very few training images",
    "duplicates": "Copies and near copies, which training keeps in one fold",
    "duplicates_across_splits": "The same image in several splits",
    "duplicates_across_classes": "The same image with different labels",
    "groups_across_splits": "Groups in several splits",
    "reading": "How the images are read",
}


def _lines(result: dict[str, Any]) -> list[str]:
    kind = "multi-label" if result["multilabel"] else "one label each"
    counts, names = result["counts"], result["classes"] or ["images"]
    rows = [(name, *(str(part[name]) for part in counts.values())) for name in names]
    lines = [f"Read as {result['layout']}.", f"{result['images']} images, {kind}."]
    lines += [f"They have {result['contents']['summary']}.", ""] if result["contents"] else [""]
    lines += aligned([("class" if result["classes"] else "", *counts), *rows])
    for key, title in _SECTIONS.items():
        if result[key]:
            lines += ["", f"{title}:", *(f"  {item}" for item in result[key])]
    if result["plan"]:
        lines += ["", f"Training would take {akic.Plan(**result['plan'])}."]
    return lines


@click.command()
@o.data
@o.training
@o.inputs
@o.common
def check(**options: Any) -> None:
    """Show how data is read, its faults, and what training will need."""
    from akic.cli import _setup

    trainer = _setup.trainer(options)
    data = _setup.dataset(options, options["task"], options["split"])
    inputs = _setup.inputs(options, data.paths)
    result = trainer.check(data, inputs=inputs, split=options["split"])
    show(result, _lines(result), as_json=options["as_json"])
    if result["errors"] or result["unreadable"]:
        sys.exit(2)
