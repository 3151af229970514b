"""Loops over indices in mpmath."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from mpmath import mp


def masked(term: Callable[..., Sequence[Any]], condition: bool, parts: Sequence[Any]) -> Any:
    return term(*parts)[0] if condition else 0


def entry_by_entry(
    kernel: Callable[..., Sequence[Any]], shape: tuple[int, ...], *arguments: Any, convert: Any = mp.convert
) -> list[Any]:
    """Object arrays of one shape, filled by a kernel that takes the indices of an entry."""
    numbers = [np.frompyfunc(convert, 1, 1)(argument) for argument in arguments]
    entries = [[convert(value) for value in kernel(*index, *numbers)] for index in np.ndindex(shape)]
    return [np.array(values, dtype=object).reshape(shape)[()] for values in zip(*entries, strict=True)]
