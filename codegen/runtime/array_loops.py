"""Loops over indices as array operations, in blocks that stay in the processor's cache."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from codegen.runtime.calling import entry_indices

ENTRIES_AT_ONCE = 600
TERMS_AT_ONCE = 16000


def inner_index(size: int) -> Any:
    return np.arange(size)[:, None]


def outer_index(size: int) -> Any:
    return np.arange(size)[:, None, None]


def over_entries(
    kernel: Callable[..., Sequence[Any]], shape: tuple[int, ...], symmetric: bool, *arguments: Any
) -> list[Any]:
    """Arrays of one shape, filled by a kernel that takes a block of their indices."""
    indices = entry_indices(shape, symmetric)
    results: list[Any] = []
    scalars = [x[()] if isinstance(x, np.ndarray) else x for x in arguments]
    with np.errstate(all="ignore"):
        np.setbufsize(64)  # or NumPy copies rows that broadcast; leaving the block restores it
        if not shape:
            return [np.ravel(value)[0] for value in kernel(*scalars)]
        for start in range(0, indices.shape[1], ENTRIES_AT_ONCE):
            block = tuple(indices[:, start : start + ENTRIES_AT_ONCE])
            values = kernel(*block, *scalars)
            results = results or [np.empty(shape) for _ in values]
            for result, value in zip(results, values, strict=True):
                result[block] = value
                if symmetric:
                    result[block[1], block[0], *block[2:]] = value
    return results


def masked(term: Callable[..., Sequence[Any]], condition: Any, parts: Sequence[Any]) -> Any:
    """term(*parts) where the condition holds, and 0 elsewhere, where it is not computed."""
    condition, *spread = np.broadcast_arrays(condition, *parts)
    values = np.zeros(condition.shape)
    if condition.any():
        [values[condition]] = term(
            *(x[condition] if np.ndim(part) else part for x, part in zip(spread, parts, strict=True))
        )
    return values


def single_sum(terms: Any) -> Any:
    return np.add.reduce(terms, dtype=float)


def double_sum(summand: Callable[..., Sequence[Any]], parts: Sequence[Any], symmetric: bool) -> Any:
    """Σ summand(*parts) over the first two of three axes, a few rows at a time.

    If the terms are symmetric, columns left of those rows are skipped and those to the right count twice.
    """
    total = 0.0
    for slices, weights in _blocks(tuple(np.shape(part) for part in parts), symmetric):
        [terms] = summand(
            *[part if cut is None else part[cut] for part, cut in zip(parts, slices, strict=True)]
        )
        total = total + weights @ terms.reshape(len(weights), -1)
    return total


@lru_cache(maxsize=64)
def _blocks(shapes: tuple[tuple[int, ...], ...], symmetric: bool) -> list[tuple[list[Any], Any]]:
    """For each block of rows, how to slice each part, and the weight of each term."""
    padded = [(1, 1, 1, *shape)[-3:] for shape in shapes]
    rows, columns, entries = map(max, zip(*padded, strict=True))
    blocks, start = [], 0
    while start < rows:
        first = start if symmetric else 0
        stop = min(rows, start + max(1, TERMS_AT_ONCE // (entries * (columns - first))))
        down, across = (slice(None), slice(start, stop)), (slice(None), slice(first, None))
        slices = [
            (down[a > 1], across[b > 1], slice(None))[-len(shape) :] if len(shape) > 1 else None
            for shape, (a, b, _) in zip(shapes, padded, strict=True)
        ]
        twice = symmetric & (np.arange(first, columns) >= stop)
        blocks.append((slices, np.tile(1.0 + twice, stop - start)))
        start = stop
    return blocks
