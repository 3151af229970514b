"""What a generated module computes, said in SymPy.

Outputs are scalar expressions, which broadcast over array arguments, or entries of arrays. An entry is
written with `Indexed` (Q[i, k]) and `Sum(body, (k, 1, K))`; indices are plain symbols that run from 1,
and a size such as K is read from the shape of an argument. In a product, `KroneckerDelta(i, j)` and
`Distinct(i, j, …)` are masks: where one is 0 the product is 0, even if its other factors are undefined.
A mask compares indices of one size. Indices appear nowhere else, and no sum stands inside a function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sympy import Expr, Function, Sum, Symbol, Tuple


class Distinct(Function):
    """1 where no two of the indices are equal, else 0."""


def summed(body: Expr, *limits: tuple[Any, ...]) -> Expr:
    """Sum(body, *limits). SymPy's constructor walks a shared graph as a tree, which can take minutes."""
    total = Expr.__new__(Sum, body, *(Tuple(*limit) for limit in limits))
    total.is_commutative = True
    return total


@dataclass(frozen=True)
class Argument:
    """A keyword of a generated function. `shape` names the size of each axis of an indexed array."""

    symbol: Symbol
    shape: tuple[Symbol, ...] = ()
    symmetric: bool = False
    default: float | None = None


@dataclass(frozen=True)
class Output:
    """A result. With `indices`, pairs of an index and its size, it is an array with entries `expression`."""

    name: str
    expression: Expr
    indices: tuple[tuple[Symbol, Symbol], ...] = ()
    symmetric: bool = False


@dataclass(frozen=True)
class Preparation:
    """`arguments = function(*arguments, *constants)`, run on float arrays before an indexed routine's work.

    The function's source is copied, so it may use no global name but `np` and `Any`.
    """

    function: Callable[..., Any]
    arguments: tuple[Symbol, ...]
    constants: tuple[float, ...] = ()


@dataclass(frozen=True)
class Routine:
    """A function of keywords. It returns its only output, or a tuple of them."""

    name: str
    doc: str
    arguments: tuple[Argument, ...]
    outputs: tuple[Output, ...]
    #: If set, the outputs are scalars, stacked row by row into the leading axes of one array of this shape.
    stacked: tuple[int, ...] = ()
    prepare: Preparation | None = None

    @property
    def is_indexed(self) -> bool:
        """Whether it takes arrays of stated shapes, and not numbers that broadcast."""
        return any(argument.shape for argument in self.arguments)


@dataclass(frozen=True)
class Program:
    doc: str
    routines: tuple[Routine, ...]
