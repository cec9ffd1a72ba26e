"""akic cache"""

from typing import Annotated

from typer import Option

from akic.cli import _options as o
from akic.cli._console import show


def cache(
    cache: o.Cache = None,
    clear: Annotated[bool, Option("--clear", help="Remove all that akic keeps there.")] = False,
    as_json: o.Json = False,
) -> None:
    """Show where unfinished and reusable work is kept, or clear it."""
    from akic.classification._plan import size_text
    from akic.io.store import Store, default_folder

    store = Store(cache or default_folder())
    if clear:
        store.remove_unused(days=float("-inf"))
    size = store.size()
    show({"folder": str(store.root), "bytes": size}, [f"{store.root}: {size_text(size)}"], as_json=as_json)
