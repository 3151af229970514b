"""What is in force while a formula is read, and what the reading takes note of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sympy import Expr, Symbol

from derive.verify.definitions import Definition
from derive.verify.latex.tokens import Token, Unreadable
from derive.verify.names import Name
from derive.verify.table import Use


class NotScalar(Unreadable):
    """Well-formed mathematics that has no value here: a matrix, a trace, an average over unknown things."""

    def __init__(self, token: Token, what: str) -> None:
        super().__init__(token, f"{what} cannot be evaluated")


class Defining(NotScalar):
    """An average, a derivative or a vector. A quantity that equals one is being defined, not computed."""


@dataclass(frozen=True)
class Scope:
    #: Arguments of the author's functions, and variables of integration and summation.
    variables: tuple[tuple[Name, Expr], ...] = ()
    #: Values of the index letters of the definition that is being read.
    indices: tuple[tuple[str, str], ...] = ()
    within: tuple[Definition, ...] = field(default=(), compare=False)
    #: Whether slips are sought here. Each try within an integral would cost a quadrature.
    marked: bool = True
    in_exponent: bool = False
    #: Of the functions, integrals and sums around it.
    depth: int = field(default=0, compare=False)

    def binding(self, values: Mapping[Name, Expr]) -> "Scope":
        return replace(self, variables=tuple({**dict(self.variables), **values}.items()))


@dataclass
class Notes:
    """The symbols that stand in for things which are not plain numbers, and what else was seen."""

    uses: dict[Symbol, Use] = field(default_factory=dict)
    #: Decimals, with their values and the unit of their last place.
    rounded: dict[Symbol, tuple[Expr, Expr]] = field(default_factory=dict)
    #: O(x) is read as a symbol times x. The flag is set for o(x).
    orders: dict[Symbol, bool] = field(default_factory=dict)
    unknown: dict[Symbol, Token] = field(default_factory=dict)
    limits: dict[Symbol, Expr] = field(default_factory=dict)
    #: Parameters that stand as arguments of a quantity.
    seen: set[Symbol] = field(default_factory=set)
    #: Whether a function is called that is defined nowhere.
    has_calls: bool = False
    #: Whether a quantity is written in the formula itself, and not only behind a definition.
    names_quantity: bool = False
    #: The definitions that were taken for symbols which have several.
    choices: list[Definition] = field(default_factory=list)
    #: Whether it holds such as Q_ik, and such as I_3(i, n, k).
    has_entries: bool = False
    has_kernels: bool = False
    truncated: bool = False
    #: Whether it holds an infinite sum, of which only the first terms were read.
    endless: bool = False
    has_branches: bool = False
