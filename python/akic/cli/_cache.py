"""akic cache"""

from pathlib import Path

import click

from akic._errors import size_text
from akic.cli import _options as o
from akic.cli._console import show


@click.command()
@o.cache
@o.flag("--clear", help="Remove all that akic keeps there.")
@o.as_json
def cache(cache: Path | None, clear: bool, as_json: bool) -> None:
    """Show where unfinished and reusable work is kept, or clear it."""
    from akic.io.store import Store, default_folder

    store = Store(cache or default_folder())
    if clear:
        store.remove_unused(days=float("-inf"))
    size = store.size()
    result = {"folder": str(store.root), "bytes": size}
    show(result, [f"{store.root}: {size_text(size)}"], as_json=as_json)
