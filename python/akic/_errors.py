"""The one error that bad input raises, and the parts that messages are made of."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Unusable input. The message names the file or argument, and the cause."""

    __module__ = "akic"


def some_of(items: Iterable[object], limit: int = 5) -> str:
    """List the first few items for a message, and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def size_text(size: float) -> str:
    for unit, name, digits in ((1e9, "GB", 1), (1e6, "MB", 0), (1e3, "KB", 0)):
        if size >= unit:
            return f"{size / unit:.{digits}f} {name}"
    return f"{size:.0f} bytes"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"this needs {module}: install akic with its [{extra}] extra") from error
