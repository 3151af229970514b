"""The special functions of Gaussian averages, as SymPy nodes with their derivatives."""

from collections.abc import Sequence
from itertools import combinations, permutations
from math import isqrt
from typing import Any

from mpmath import mp
from sympy import Add, Expr, Function, Integral, Mul, S, Symbol, asin, erfc, exp, log, oo, pi, sqrt

from derive.core import numeric_forms

numeric_forms.register()


def normal_density(x: Expr) -> Expr:
    return exp(-(x**2) / 2) / sqrt(2 * pi)


class _Evaluable(Function):
    """`evalf` and `float` use the mpmath form of the same name."""

    def _eval_evalf(self, prec: int) -> Expr | None:
        from derive.core.numeric_forms import precise

        working = max(prec, 53) + 20
        numbers = [argument._evalf(working) for argument in self.args] if self.is_number else []
        if not numbers or not all(number.is_Number and number.is_finite for number in numbers):
            return None
        with mp.workprec(working):
            value = getattr(precise, type(self).__name__)(*map(mp.mpf, numbers))
        return Expr._from_mpmath(value, prec)


class H(_Evaluable):
    """H(x) = ∫_x^∞ Dt, the tail of the standard normal. H(−x) is left alone: 1 − H(x) cancels."""

    nargs = 1

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return {S.Zero: S.Half, oo: S.Zero, -oo: S.One}.get(x)

    def fdiff(self, argindex: int = 1) -> Expr:
        return -normal_density(self.args[0])

    def standard(self) -> Expr:
        """The same in SymPy's own functions."""
        return erfc(self.args[0] / sqrt(2)) / 2


class logH(_Evaluable):  # named as users type it
    """log H(x), finite however far into the tail x lies."""

    nargs = 1

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return {S.Zero: -log(2), oo: -oo, -oo: S.Zero}.get(x)

    def fdiff(self, argindex: int = 1) -> Expr:
        return -exp(-(self.args[0] ** 2) / 2 - self) / sqrt(2 * pi)

    def standard(self) -> Expr:
        return log(H(self.args[0]).standard())

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return _raised(rf"\ln {printer._print(H(self.args[0], evaluate=False))}", exp)


class Orthant(Function):
    """P(z_1 < h_1, …, z_n < h_n) for standard normals with correlations r_ab.

    The arguments are h_1, …, h_n, then r_12, r_13, …, r_(n−1)n. Build one with `orthant`.
    """

    @property
    def dimension(self) -> int:
        return (isqrt(8 * len(self.args) + 1) - 1) // 2

    @property
    def bounds(self) -> list[Expr]:
        return list(self.args[: self.dimension])

    @property
    def correlation(self) -> list[list[Expr]]:
        matrix = [[S.One] * self.dimension for _ in range(self.dimension)]
        for (a, b), r in zip(
            combinations(range(self.dimension), 2), self.args[self.dimension :], strict=True
        ):
            matrix[a][b] = matrix[b][a] = r
        return matrix

    @property
    def integrations(self) -> int:
        """The dimension of Plackett's integral. In the centred case its last pair is an arcsine."""
        return 0 if self.dimension < 3 else self.dimension // 2 - all(h == 0 for h in self.bounds)

    @property
    def equivalent_arguments(self) -> list[list[Expr]]:
        """The arguments, for each order of the variables."""
        h, r = self.bounds, self.correlation
        return [
            [*(h[a] for a in order), *(r[a][b] for a, b in combinations(order, 2))]
            for order in permutations(range(self.dimension))
        ]

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        arguments = ", ".join(map(printer._print, self.args))
        return _raised(rf"\Phi_{{{self.dimension}}}\left({arguments}\right)", exp)

    def fdiff(self, argindex: int = 1) -> Expr:
        """∂/∂h_a pins z_a at its bound, and ∂/∂r_ab = ∂²/∂h_a∂h_b pins both (Plackett 1954)."""
        units = range(self.dimension)
        pinned = [*combinations(units, 1), *combinations(units, 2)][argindex - 1]
        h, c, density = self.bounds, self.correlation, S.One
        for p in pinned:
            density *= normal_density(h[p] / sqrt(c[p][p])) / sqrt(c[p][p])
            h = [h[a] - c[a][p] * h[p] / c[p][p] for a in units]
            c = [[c[a][b] - c[a][p] * c[b][p] / c[p][p] for b in units] for a in units]
        rest = [a for a in units if a not in pinned]
        return density * orthant(
            [h[a] / sqrt(c[a][a]) for a in rest],
            [c[a][b] / sqrt(c[a][a]) / sqrt(c[b][b]) for a, b in combinations(rest, 2)],
        )


class Phi2(_Evaluable, Orthant):
    """Φ2(h, k, r), the bivariate normal distribution function."""

    nargs = 3

    @classmethod
    def eval(cls, h: Expr, k: Expr, r: Expr) -> Expr | None:
        if -oo in (h, k):
            return S.Zero
        if r == 0 or oo in (h, k):
            return H(-h) * H(-k)
        if h == 0 and k == 0:
            return S.One / 4 + asin(r) / (2 * pi)
        return H(-h) if r == 1 and h == k else None


def orthant(bounds: Sequence[Expr], correlations: Sequence[Expr]) -> Expr:
    """The orthant probability in its simplest form: H for one, arcsin for two or three centred."""
    if len(bounds) < 2:
        return Mul(*(H(-h) for h in bounds))
    if len(bounds) == 2:
        return Phi2(*bounds, *correlations)
    if len(bounds) == 3 and all(h == 0 for h in bounds):
        return S.One / 8 + Add(*map(asin, correlations)) / (4 * pi)
    return Orthant(*bounds, *correlations)


class GaussianIntegral(Expr):
    """∫ Dt f(t) over the whole line, with Dt the standard normal measure. It binds t."""

    is_commutative = True

    def __new__(cls, integrand: Expr, variable: Symbol, **_: Any) -> Expr:
        if not integrand.has_free(variable):
            return integrand
        return Expr.__new__(cls, integrand, variable)

    @property
    def integrand(self) -> Expr:
        return self.args[0]

    @property
    def variable(self) -> Symbol:
        return self.args[1]

    @property
    def bound_symbols(self) -> list[Symbol]:
        return [self.variable]

    @property
    def free_symbols(self) -> set[Symbol]:
        return self.integrand.free_symbols - {self.variable}

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return (
            S.Zero
            if symbol == self.variable
            else GaussianIntegral(self.integrand.diff(symbol), self.variable)
        )

    def _eval_subs(self, old: Expr, new: Expr) -> Expr | None:
        return self if old == self.variable else None

    def _latex(self, printer: Any) -> str:
        if own := getattr(printer, "_print_GaussianIntegral", None):  # SymPy would pass over it
            return own(self)
        variable, integrand = printer._print(self.variable), printer._print(self.integrand)
        return rf"\left(\int D{variable}\, \left({integrand}\right)\right)"

    def standard(self) -> Expr:
        return Integral(self.integrand * normal_density(self.variable), (self.variable, -oo, oo))


def _raised(latex: str, exponent: str | None) -> str:
    return latex if exponent is None else rf"\left({latex}\right)^{{{exponent}}}"
