"""Searches and their marks, in an SQLite file.

A search is a query and a log of events: marks, and the ends of rounds. Undoing removes the last
event. An image is named by its content and by its path, so marks outlive moves, edits and rebuilds.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from akic._errors import InputError
from akic.io.files import require_writable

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
Kind = Literal["relevant", "irrelevant", "cleared", "round"]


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
        try:
            with self._open() as database:
                found = database.execute(
                    "SELECT * FROM pragma_application_id, pragma_user_version"
                ).fetchone()
                if path.stat().st_size == 0:
                    database.executescript(_SCHEMA)
                elif found[0] != _APPLICATION:
                    raise InputError(f"{path} is not a file of marks")
                elif found[1] > FORMAT:
                    raise InputError(f"{path} has format {found[1]}, which needs a newer akic")
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} is damaged, or is not a file of marks: {error}") from error

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path)) as database, database:
            yield database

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
            values = label, query.key, name, upload
            return (
                database.execute("INSERT INTO searches VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
                or 0
            )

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

    def add(self, number: int, kind: Kind, item: Item) -> None:
        values = number, kind, item.key, os.fsencode(item.name)
        self._run("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", *values)

    def undo(self, number: int) -> None:
        self._run(
            "DELETE FROM events WHERE id = (SELECT max(id) FROM events WHERE search = ?)", number
        )
