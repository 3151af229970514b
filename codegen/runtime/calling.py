"""Reading the arguments of a generated function, and shaping its results."""

from functools import lru_cache
from typing import Any

import numpy as np


def as_floats(value: Any) -> Any:
    return np.asarray(value, dtype=float, order="C")


def as_numbers(value: Any) -> Any:
    return np.asarray(value, dtype=object)


@lru_cache(maxsize=64)
def read_sizes(layout: str, *shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The sizes that a layout such as "Q[K,K] R[K,M] eta" names, from the shapes of those arguments."""
    sizes: dict[str, int] = {}
    for argument, shape in zip(layout.split(), shapes, strict=True):
        name, _, inside = argument.rstrip("]").partition("[")
        axes = inside.split(",") if inside else []
        known = "".join(f", {axis} = {sizes[axis]}" for axis in dict.fromkeys(axes) if axis in sizes)
        expected = tuple(sizes.setdefault(axis, size) for axis, size in zip(axes, shape, strict=False))
        if len(shape) != len(axes) or shape != expected or 0 in shape:
            wanted = f"have shape ({', '.join(axes)}){known}" if axes else "be a number"
            raise ValueError(f"{name} must {wanted}, but has shape {shape}.")
    return tuple(sizes.values())


def stack(shape: tuple[int, ...], *values: Any) -> Any:
    return np.array(values).reshape(shape + np.shape(values[0]))


@lru_cache(maxsize=16)
def entry_indices(shape: tuple[int, ...], symmetric: bool) -> Any:
    """One column for each entry of an array, or of its upper triangle."""
    indices = np.indices(shape).reshape(len(shape), -1) if shape else np.zeros((0, 1), dtype=int)
    return np.ascontiguousarray(indices[:, indices[0] <= indices[1]]) if symmetric else indices
