"""CSV in which a name stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_VALUE_IN_WORDS = re.compile(rf"true|false|({_MONTHS})[a-z]*[-/., 0-9]+", re.IGNORECASE)
_SHA256 = re.compile(r"[0-9a-f]{64}")  # which may begin with a digit, but is no number


def _as_text(name: str) -> str:
    """A spreadsheet would run `=1+1` as a formula, and take `1-2` or `may-2` for a date."""
    plain = not name or (name[0].isalpha() and not _VALUE_IN_WORDS.fullmatch(name))
    return name if plain or _SHA256.fullmatch(name) else f"'{name}"


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """A CSV file of `rows`, with every string kept as text."""
    sheet = io.StringIO()
    # Quotes keep a name whole where the separator is a semicolon.
    writer = csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    text = sheet.getvalue()
    # Excel reads accents rightly only after a byte-order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")
