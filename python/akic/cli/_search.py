"""akic search"""

from pathlib import Path
from typing import Any

import click

import akic
from akic._errors import InputError
from akic.cli import _options as o
from akic.cli._console import show


@click.command()
@o.index_file
@click.argument("image", type=o.PATH, required=False)
@o.text("--count", "-n", metavar="N", type=click.IntRange(1), default=10, help="List so many.")
@o.flag("--duplicates", help="List the near-duplicates of IMAGE or, without one, all in the index.")
@o.text("--within", metavar="D", type=click.FloatRange(0), help="How near duplicates are: 0.12.")
@o.common
def search(
    image: Path | None, count: int, duplicates: bool, within: float | None, **options: Any
) -> None:
    """List the indexed images that are most like IMAGE. Unrelated ones are about 1 apart."""
    if not (image or duplicates):
        raise InputError("name an IMAGE to search for, or pass --duplicates")
    if within is not None and not duplicates:
        raise InputError("--within goes with --duplicates")
    index, as_json = akic.retrieval.Index.load(options["index_file"]), options["as_json"]
    limit = {} if within is None else {"within": within}

    def name(row: int) -> str:
        return str(Path(index.root, index.names[row]) if index.names else row)

    with akic.using_threads(options["threads"]):
        if image is None:
            groups = [list(map(name, rows)) for rows in index.duplicates(**limit)]
            lines = ["\n\n".join(map("\n".join, groups)) or "There are no near-duplicates."]
            return show(groups, lines, as_json=as_json)
        rows, distances = (
            index.copies_of(image, **limit) if duplicates else index.nearest(image, count)
        )
    found = [
        {"path": name(row), "row": row, "distance": round(distance, 4)}
        for row, distance in zip(rows.tolist(), distances.tolist(), strict=True)
    ]
    lines = ["{distance:.3f}  {path}".format_map(match) for match in found]
    return show(found, lines or ["There are no near-duplicates."], as_json=as_json)
