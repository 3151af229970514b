"""Columns of numbers as CSV."""

import csv
import io
from collections.abc import Mapping
from typing import Any

import numpy as np

#: A spreadsheet would run a text cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(columns: Mapping[str, Any]) -> str:
    """A header and one row per entry. Floats read back exactly, and a missing number is `nan`."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    writer.writerows(map(_cell, row) for row in rows)
    return buffer.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
