"""Messages go to standard error, and results to standard output."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

# A file's name must not be able to send commands to the terminal.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _printable(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def say(message: str, *, quiet: bool = False) -> None:
    if not quiet:
        print(_printable(message), file=sys.stderr)


def show(result: object, lines: Iterable[str], *, as_json: bool) -> None:
    """Print a result as one JSON value, or as lines for people."""
    print(json.dumps(result, indent=1) if as_json else _printable("\n".join(lines)))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lay rows out as a table: the first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for name, *cells in rows
    ]
