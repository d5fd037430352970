"""Ranked search over named documents, on SQLite's full-text index."""

from __future__ import annotations

import re
import threading
import unicodedata
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite3

_MAX_TERMS = 64


class Index:
    """Searches `(name, text)` documents. Thread-safe; indexes them at the first search."""

    def __init__(self, documents: Iterable[tuple[str, str]]) -> None:
        self._documents = documents
        self._names: list[str] = []
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def search(self, query: str) -> list[str]:
        """The names of all the documents that match, best first. A query is only ever words."""
        terms = list(dict.fromkeys(_terms(query)))[:_MAX_TERMS]
        if not terms:
            return []
        with self._lock:
            rows = self._open().execute(
                "SELECT rowid FROM documents(?) ORDER BY bm25(documents, 3, 1), rowid",
                [" OR ".join(f'"{term}"' for term in terms)],
            )
            return [self._names[row] for (row,) in rows]

    def _open(self) -> sqlite3.Connection:
        if self._database is None:
            import sqlite3

            documents = list(self._documents)
            database = sqlite3.connect(":memory:", check_same_thread=False)
            weakref.finalize(self, database.close)
            database.execute(
                "CREATE VIRTUAL TABLE documents USING fts5(name, text, tokenize='porter unicode61')"
            )
            database.executemany(
                "INSERT INTO documents(rowid, name, text) VALUES (?, ?, ?)",
                (
                    (row, " ".join(_terms(name)), " ".join(_terms(text)))
                    for row, (name, text) in enumerate(documents)
                ),
            )
            self._names = [name for name, _ in documents]
            self._database = database
        return self._database


def _terms(text: str) -> list[str]:
    terms: list[str] = []
    unspaced = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    text = unicodedata.normalize("NFKC", text).casefold()
    for run, word in re.findall(f"([{unspaced}]+)|([^\\W_{unspaced}]+)", text):
        terms += [word] if word else [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return terms
