"""Ranked search over named documents, on SQLite's full-text index (BM25, with stemming)."""

from __future__ import annotations

import re
import threading
import unicodedata
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite3

_MAX_TERMS = 128

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: a space does not reliably end a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003ffff"
)
# The vowel signs of Indic scripts belong to their word, though `\w` leaves them out.
_TERM = f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+(?:#|\\+\\+)?)"

# Common in requests and rare in descriptions, so BM25 alone would take them for keywords.
_FILLER = """
    a about all also am an and any anything are as at be been but by can could d did do does for
    from get give had has have he help her here his how i if in into is it its just let ll m make
    me my need no not of off on onto or our out please re s she should so some t tell than that the
    their them then there these they this those to too up us ve want was we were what when where
    which who why will with would you your
"""


class Index:
    """Searches `(name, text)` documents. Thread-safe; indexes them at the first search."""

    def __init__(self, documents: Iterable[tuple[str, str]]) -> None:
        self._documents = documents
        self._names: list[str] = []
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def search(self, query: str) -> list[str]:
        """The names of all the documents that match, best first. A query is only ever words."""
        terms = list(dict.fromkeys(_terms(query)))
        filler = set(_FILLER.split())
        terms = ([term for term in terms if term not in filler] or terms)[:_MAX_TERMS]
        if not terms:
            return []
        # "postgres" should find "PostgreSQL". A whole word matches twice, and so ranks higher.
        phrases = [f'"{term}"' for term in terms]
        phrases += [f'"{term}"*' for term in terms if len(term) >= 4]
        with self._lock:
            rows = self._open().execute(
                "SELECT rowid FROM documents(?) ORDER BY bm25(documents, 3, 1), rowid",
                [" OR ".join(phrases)],
            )
            names = [self._names[row] for (row,) in rows]
        exact = query.strip()
        return sorted(names, key=lambda name: name != exact)

    def _open(self) -> sqlite3.Connection:
        if self._database is None:
            # Imported here because most runs never search, and all of them start.
            import sqlite3

            self._documents = list(self._documents)
            database = sqlite3.connect(":memory:", check_same_thread=False)
            weakref.finalize(self, database.close)
            database.execute(
                "CREATE VIRTUAL TABLE documents USING fts5(name, text, content='', "
                "tokenize=\"porter unicode61 categories 'L* N* M*'\")"
            )
            database.executemany(
                "INSERT INTO documents(rowid, name, text) VALUES (?, ?, ?)",
                (
                    (row, " ".join(_terms(name)), " ".join(_terms(text)))
                    for row, (name, text) in enumerate(self._documents)
                ),
            )
            self._names = [name for name, _ in self._documents]
            self._database = database
        return self._database


def _terms(text: str) -> list[str]:
    """Words, and the parts of a camelCase word; for unspaced scripts, characters and pairs."""
    terms: list[str] = []
    for run, word in re.findall(_TERM, unicodedata.normalize("NFKC", text)):
        if run:
            terms += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
            continue
        terms.append(word.casefold().replace("#", "sharp").replace("++", "pp"))
        if not word[1:].islower():
            parts = re.split("(?<=[a-z])(?=[A-Z])", word.rstrip("#+"))
            terms += [part.casefold() for part in parts if len(parts) > 1]
    return terms
