"""Kernels: averages of a product of one function per field, for a general covariance."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from sympy import Expr, Matrix, Mul, Symbol, symbols

from derive.core.calculus import nodes, substitute
from derive.core.domains import POSITIVE, REAL, Domain
from derive.core.errors import DeriveError
from derive.core.special import GaussianIntegral
from derive.gaussian import Gaussian, explained_average
from derive.gaussian.identities import Identity
from derive.gaussian.terms import Splitter
from derive.numeric.cache import derived
from derive.online.dynamics import Factor, velocities
from derive.online.rule import Rule
from derive.online.symbols import bias, field, weight

#: Each takes some hundred nodes, where a smooth integral takes some tens.
MAX_KINKED_INTEGRALS = 3


@dataclass(frozen=True)
class Kernel:
    """⟨f_1(u_1) f_2(u_2) …⟩, where ⟨u_a u_b⟩ is the input variance times C_ab and the biases are θ_a."""

    functions: tuple[Expr, ...]

    @classmethod
    def of(cls, factors: tuple[Factor, ...]) -> "Kernel":
        return cls(tuple(substitute(function, {weight: 1}) for _, function in factors))

    @property
    def fields(self) -> tuple[Symbol, ...]:
        return symbols(f"u_1:{len(self.functions) + 1}", seq=True)

    @property
    def biases(self) -> tuple[Symbol, ...]:
        return symbols(f"theta1:{len(self.functions) + 1}", seq=True)

    @property
    def overlaps(self) -> Matrix:
        size = len(self.functions)
        return Matrix(size, size, lambda a, b: Symbol(f"C{min(a, b) + 1}{max(a, b) + 1}"))

    @property
    def domains(self) -> dict[Symbol, Domain]:
        return dict.fromkeys((*self.overlaps, *self.biases), REAL) | dict.fromkeys(
            self.overlaps.diagonal(), POSITIVE
        )

    @property
    def integrand(self) -> Expr:
        places = zip(self.functions, self.fields, self.biases, strict=True)
        return Mul(*(substitute(function, {field: u, bias: theta}) for function, u, theta in places))


@derived
def closed_kernel(rule: Rule, kernel: Kernel) -> tuple[Expr, list[Identity]]:
    require_feasible(kernel.functions)
    gaussian = Gaussian(kernel.fields, rule.input_variance * kernel.overlaps)
    return explained_average(kernel.integrand, gaussian, rule.domains.extended(kernel.domains).symbolic())


def require_feasible(functions: Iterable[Expr]) -> None:
    """Refuses a product, of one function for each field, that quadrature would not finish."""
    if sum(map(_is_kinked_and_open, functions)) > MAX_KINKED_INTEGRALS:
        raise DeriveError(
            "the activation has a kink and no closed averages, which makes the η² term four nested integrals "
            "with kinks: too slow to evaluate. The quantities convergence.* do not need it."
        )


@lru_cache(maxsize=64)
def _is_kinked_and_open(function: Expr) -> bool:
    terms = Splitter((field,)).split(function)
    return any(term.opaque for term in terms) and any(term.steps for term in terms)


def needs_quadrature(rule: Rule) -> bool:
    parts = nodes(*(closed_kernel(rule, kernel)[0] for kernel in kernel_names(rule)))
    return any(isinstance(part, GaussianIntegral) for part in parts)


def kernel_names(rule: Rule) -> dict[Kernel, str]:
    """I_d has d fields and one sum over units, and J_d two (Saad and Solla 1995). Variants get _2, _3, …"""
    names: dict[Kernel, str] = {}
    seen: Counter[str] = Counter()
    for velocity in velocities(rule).values():
        for factors in sorted(
            velocity.products, key=lambda factors: sum(unit.teacher for unit, _ in factors)
        ):
            if (kernel := Kernel.of(factors)) not in names:
                sums = sum(unit not in velocity.free for unit, _ in factors)
                name = f"{'AIJLNOP'[sums]}{len(factors)}"
                seen[name] += 1
                names[kernel] = name if seen[name] == 1 else f"{name}_{seen[name]}"
    return names
