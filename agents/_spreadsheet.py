"""CSV in which a name stays text when a spreadsheet opens it."""

import csv
import io
from collections.abc import Iterable


def as_text(name: str) -> str:
    """`name`, behind an apostrophe if a spreadsheet could take it for a formula or a number."""
    start = name.lstrip()[:1]
    return f"'{name}" if start and (start in "=+-@" or start.isdigit()) else name


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """A CSV file of `rows`, with every string kept as text."""
    sheet = io.StringIO()
    # Quotes keep a name whole where the separator is a semicolon.
    writer = csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    text = sheet.getvalue()
    # Excel reads accents rightly only after a byte-order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")
