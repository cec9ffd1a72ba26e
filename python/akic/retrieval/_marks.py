"""Searches and their marks, in an SQLite file.

A search is a query and a log of events: marks, and the ends of rounds. Undoing removes the last
event, or all the marks that were made at once. An image is named by its content and by its path, so
marks outlive moves, edits and rebuilds.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from akic._errors import InputError
from akic.io.outputs import require_writable

FORMAT = 1
_APPLICATION = 0x616B6963  # "akic"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS searches (
    id INTEGER PRIMARY KEY, label TEXT NOT NULL, key TEXT NOT NULL, name BLOB NOT NULL, upload BLOB
);
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY, search INTEGER NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL,
    name BLOB NOT NULL
);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
Kind = Literal["relevant", "irrelevant", "cleared", "round", "together"]
"""A "together" event follows marks that were made at once, and has their number as its key."""


class Item(NamedTuple):
    """An image: a hash of its content, and its name in the index."""

    key: str = ""
    name: str = ""


class Search(NamedTuple):
    number: int
    label: str
    query: Item
    uploaded: bool
    events: list[tuple[Kind, Item]]


class Marks:
    """Every change is on the disk before it is acknowledged, and servers may share the file."""

    def __init__(self, path: Path) -> None:
        require_writable(path)
        self._path = path
        if not path.exists():
            with self._open(create=True) as database:
                database.executescript(_SCHEMA)
        with self._open() as database:
            header = "SELECT * FROM pragma_application_id, pragma_user_version"
            application, version = database.execute(header).fetchone()
            if application != _APPLICATION:
                raise InputError(f"{path} is not a file of marks")
            if version > FORMAT:
                raise InputError(f"{path} has format {version}, which needs a newer akic")
            if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("its tables are inconsistent")

    @contextmanager
    def _open(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        address = f"{self._path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
        try:
            with closing(sqlite3.connect(address, uri=True)) as database, database:
                sizes = "SELECT * FROM pragma_page_count, pragma_page_size"
                pages, page_bytes = database.execute(sizes).fetchone()
                # SQLite takes an empty file for a new one, and reads a last page's gap as zeros.
                if not create and (size := self._path.stat().st_size) < max(pages, 1) * page_bytes:
                    raise sqlite3.DatabaseError(f"it is cut short, at {size} bytes")
                yield database
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot use {self._path}: {error}") from error
        except sqlite3.DatabaseError as error:
            fault = f"{self._path} is damaged, or is not a file of marks: {error}"
            raise InputError(f"{fault}. Restore it, or remove it to start afresh") from error

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._open() as database:
            return database.execute(statement, values).fetchall()

    def start(self, label: str, query: Item, upload: bytes | None = None) -> int:
        """Return the search for a query, which is begun if there is none."""
        name = os.fsencode(query.name)
        with self._open() as database:
            earlier = "SELECT id FROM searches WHERE key = ? AND name = ?"
            if found := database.execute(earlier, (query.key, name)).fetchone():
                return int(found[0])
            insert = "INSERT INTO searches VALUES (NULL, ?, ?, ?, ?)"
            return database.execute(insert, (label, query.key, name, upload)).lastrowid or 0

    def searches(self, number: int | None = None) -> list[Search]:
        """Return one search, or all."""
        columns = "id, label, key, name, upload IS NOT NULL"
        rows = self._run(f"SELECT {columns} FROM searches WHERE id = coalesce(?, id)", number)
        found = {
            i: Search(i, label, Item(key, os.fsdecode(name)), bool(own), [])
            for i, label, key, name, own in rows
        }
        events = "SELECT search, kind, key, name FROM events WHERE search = coalesce(?, search)"
        for i, kind, key, name in self._run(f"{events} ORDER BY id", number):
            if i in found:
                found[i].events.append((kind, Item(key, os.fsdecode(name))))
        return list(found.values())

    def upload(self, number: int) -> bytes:
        return bytes(self._run("SELECT upload FROM searches WHERE id = ?", number)[0][0])

    def rename(self, number: int, label: str) -> None:
        self._run("UPDATE searches SET label = ? WHERE id = ?", label, number)

    def add(self, number: int, kind: Kind, items: Sequence[Item]) -> None:
        """Log an event for each item, to be undone as one."""
        rows = [(number, kind, item.key, os.fsencode(item.name)) for item in items]
        if len(items) > 1:
            rows.append((number, "together", str(len(items)), b""))
        with self._open() as database:
            database.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", rows)

    def undo(self, number: int) -> None:
        latest = "FROM events WHERE search = :search ORDER BY id DESC LIMIT"
        count = f"SELECT iif(kind = 'together', 1 + key, 1) {latest} 1"
        with self._open() as database:
            database.execute(
                f"DELETE FROM events WHERE id IN (SELECT id {latest} coalesce(({count}), 0))",
                {"search": number},
            )
