"""The loader. Only the modules above this folder are public.

Imports point one way: artifact, then skills and servers, model, attach, and last the commands and
the frameworks. The few modules beside this one serve them all.
"""

import difflib
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).absolute().parents[1]
PACKAGE = __name__.rpartition(".")[0]
LOG = logging.getLogger(PACKAGE)

Json = dict[str, Any]


class BakedError(Exception):
    """The base of every error that the loader raises."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the names nearest to `name`; or nothing."""
    close = difflib.get_close_matches(name[:256], list(known), n=3)
    return f" Did you mean {' or '.join(f'`{match}`' for match in close)}?" if close else ""
