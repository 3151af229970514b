"""The block structure of a Jacobian, its eigenvalues and its eigenvectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from sympy import Add, Expr, Matrix, S, sqrt
from sympy.utilities.iterables import strongly_connected_components

from derive.core.calculus import free_symbols
from derive.core.forms import ClosedForm, Implicit, Point, Regime, Solution
from derive.numeric.precise import evaluator
from derive.numeric.solving import real_root
from derive.online.symbols import rate

Rows = list[list[Expr]]


@dataclass(frozen=True)
class Block:
    """A diagonal block of a block-triangular matrix, and the rows that it occupies."""

    rows: tuple[int, ...]
    entries: tuple[tuple[Expr, ...], ...]

    @cached_property
    def coefficients(self) -> list[Expr]:
        """The characteristic polynomial from its highest power down: signed sums of principal minors."""
        size = range(len(self.rows) + 1)
        minors = ([_part(self.entries, kept, kept) for kept in combinations(size[:-1], n)] for n in size)
        return [(-1) ** n * Add(*map(determinant, each)) for n, each in enumerate(minors)]

    def characteristic(self, value: Expr) -> Expr:
        return Add(*(coefficient * value**power for power, coefficient in enumerate(self.coefficients[::-1])))

    def eigenvalue(self, rank: int) -> ClosedForm | Implicit:
        """The eigenvalue that comes `rank`-th from the top: in closed form for a block of one or two."""
        if len(self.rows) == 1:
            return ClosedForm(self.entries[0][0])
        if len(self.rows) == 2:
            (a, d), (c, b) = self.entries
            return ClosedForm((a + b + (-1) ** rank * sqrt((a - b) ** 2 + 4 * c * d)) / 2)

        def locate(point: Point, near: Solution | None) -> Solution:
            return Solution("root", {rate: real_root(evaluator(*self.coefficients)(point), rank)})

        regime = Regime((rate,), (self.characteristic(rate),), rate)
        rule = f"Root number {rank + 1} of the characteristic polynomial, in descending order."
        return Implicit(free_symbols(*self.coefficients), {"root": lambda: regime}, locate, rule)


def find_blocks(matrix: Rows, vanishes: Callable[[Expr], bool] = lambda entry: entry == 0) -> list[Block]:
    """The strongly connected components of the entries that do not vanish, in the order of their rows."""
    rows = list(range(len(matrix)))
    links = [(a, b) for a in rows for b in rows if a != b and not vanishes(matrix[a][b])]
    components = sorted(map(sorted, strongly_connected_components((rows, links))))
    return [Block(tuple(kept), tuple(map(tuple, _part(matrix, kept, kept)))) for kept in components]


def transformed(matrix: Rows, change: Rows) -> Rows:
    """P M P⁻¹: the matrix in the coordinates whose gradients are the rows of P."""
    inverse = Matrix(change).inv().tolist()
    size = range(len(matrix))
    return [
        [Add(*(change[a][m] * inverse[n][b] * matrix[m][n] for m in size for n in size)) for b in size]
        for a in size
    ]


def determinant(matrix: Rows) -> Expr:
    """By cofactors, with nothing multiplied out."""
    if not matrix:
        return S.One
    return Add(*(entry * _cofactor(matrix, 0, n) for n, entry in enumerate(matrix[0]) if entry != 0))


def eigenvector(matrix: Rows, value: Expr, row: int) -> list[Expr]:
    """An unnormalised eigenvector: the cofactors of a `row` of M − λ that lies in the eigenvalue's block."""
    shifted = [[entry - value * int(a == b) for b, entry in enumerate(line)] for a, line in enumerate(matrix)]
    return [_cofactor(shifted, row, column) for column in range(len(matrix))]


def _cofactor(matrix: Rows, row: int, column: int) -> Expr:
    size = range(len(matrix))
    minor = _part(matrix, [a for a in size if a != row], [b for b in size if b != column])
    return (-1) ** (row + column) * determinant(minor)


def _part(matrix: Sequence[Sequence[Expr]], rows: Sequence[int], columns: Sequence[int]) -> Rows:
    return [[matrix[a][b] for b in columns] for a in rows]
