"""What stored searches mean for an index: their rounds, their rankings and their labels."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from akic._arrays import Floats, Indices
from akic._errors import InputError
from akic.io.spreadsheet import path_cell, text_cell
from akic.pipeline.scan import inspect
from akic.retrieval._feedback import FeedbackSearch
from akic.retrieval._index import Index
from akic.retrieval._marks import Item, Kind, Marks, Search

_FIRST_QUESTIONS, _QUESTIONS = 20, 10


class Round(NamedTuple):
    number: int
    ranking: Indices
    scores: Floats
    questions: Indices


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


class Sessions:
    def __init__(self, index: Index, marks: Marks) -> None:
        self.index, self.marks = index, marks
        self._by_name = {name: row for row, name in enumerate(index.names)}
        self._by_key = {key: row for row, key in enumerate(index.keys)}
        self._round = lru_cache(maxsize=4)(self._compute_round)

    def item(self, row: int) -> Item:
        return Item(self.index.keys[row] if self.index.keys else "", self.index.names[row])

    def row(self, item: Item) -> int | None:
        """Find an image where it was, or else where it has moved to, or else as it was edited."""
        row = self._by_name.get(item.name)
        unchanged = row is not None and self.item(row) == item
        return row if unchanged else self._by_key.get(item.key, row)

    def start_from_row(self, row: int) -> int:
        return self.marks.start(_label_for(self.index.names[row]), self.item(row))

    def start_from_upload(self, name: str, content: bytes) -> int:
        try:
            if (key := inspect(content).key) in self._by_key:
                return self.start_from_row(self._by_key[key])
            self.index.vector_of(content)  # A query that cannot be used is never stored.
        except InputError as error:
            raise InputError(f"{name or 'the file'}: {error}") from error
        return self.marks.start(_label_for(name), Item(key), content)

    def marked(self, events: Iterable[tuple[Kind, Item]]) -> dict[int, bool]:
        """Replay events. The marks of images that have left the index wait for their return."""
        last = {self.row(item): kind for kind, item in events if kind not in ("round", "together")}
        return {
            row: kind == "relevant"
            for row, kind in last.items()
            if row is not None and kind != "cleared"
        }

    def round(self, search: Search, *, with_latest: bool = False) -> Round:
        """Return the ranking by the marks of all finished rounds, or by all marks."""
        ends = [i for i, (kind, _) in enumerate(search.events) if kind == "round"]
        marked = self.marked(search.events[: None if with_latest else max(ends, default=0)])
        upload = search.number if search.uploaded else None
        return self._round(len(ends) + 1, self.row(search.query), upload, tuple(marked.items()))

    def _compute_round(
        self, number: int, row: int | None, upload: int | None, marks: tuple[tuple[int, bool], ...]
    ) -> Round:
        query: Floats | int | None = row
        if row is None and upload is not None:
            query = self.index.vector_of(self.marks.upload(upload))
        if query is None:
            query = next((marked for marked, relevant in marks if relevant), None)
        if query is None:
            raise InputError("the query image is no longer in the index")
        feedback = FeedbackSearch(self.index, query)
        feedback.tell(dict(marks))
        questions = feedback.ask(_QUESTIONS if marks else _FIRST_QUESTIONS)
        return Round(number, feedback.ranking(), feedback.scores(), questions)

    def ranking_file(self, search: Search) -> bytes:
        """Return every image, best first, with its score and its mark."""
        latest, marked = self.round(search, with_latest=True), self.marked(search.events)
        words = {True: "relevant", False: "not relevant", None: ""}
        names, scores = self.index.names, latest.scores
        rows = (
            (rank, path_cell(names[row]), f"{scores[row]:.4f}", words[marked.get(row)])
            for rank, row in enumerate(latest.ranking.tolist(), 1)
        )
        return _csv([("rank", "file", "score", "mark"), *rows])

    def label_file(self) -> bytes:
        """Return a column for each label: 1 for relevant, -1 for not, and blank for unmarked."""
        columns: dict[str, dict[int, bool]] = defaultdict(dict)
        for search in self.marks.searches():
            if marked := self.marked(search.events):
                if (row := self.row(search.query)) is not None:
                    columns[search.label].setdefault(row, True)
                columns[search.label] |= marked
        cells = {True: 1, False: -1, None: ""}
        rows = (
            (path_cell(self.index.names[row]), *(cells[own.get(row)] for own in columns.values()))
            for row in sorted(set().union(*columns.values()))
        )
        return _csv([("file", *map(text_cell, columns)), *rows])


def _label_for(name: str) -> str:
    stem = Path(name).with_suffix("") if Path(name).stem else "the query"
    return f"like {stem}".encode(errors="replace").decode()
