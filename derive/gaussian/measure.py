"""Jointly Gaussian fields, and what absorbing a factor does to their measure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sympy import Add, Expr, ImmutableMatrix, Matrix, S, Symbol, eye, sqrt, zeros

from derive.core.algebra import is_zero, sign_of, tidy
from derive.core.calculus import free_symbols
from derive.core.domains import POSITIVE, REAL, Domain, Domains
from derive.core.errors import NoSolution


@dataclass(frozen=True, init=False)
class Gaussian:
    """Fields with a symbolic mean and covariance, standard normal by default. It may be singular."""

    fields: tuple[Symbol, ...]
    covariance: ImmutableMatrix
    mean: ImmutableMatrix

    def __init__(self, fields: Sequence[Symbol], covariance: Any = None, mean: Any = None) -> None:
        size = len(fields)
        object.__setattr__(self, "fields", tuple(fields))
        object.__setattr__(
            self, "covariance", ImmutableMatrix(eye(size) if covariance is None else covariance)
        )
        object.__setattr__(self, "mean", ImmutableMatrix(zeros(size, 1) if mean is None else mean))


@dataclass(frozen=True)
class Affine:
    """slopes · fields + offset."""

    slopes: tuple[Expr, ...]
    offset: Expr = S.Zero

    def __neg__(self) -> "Affine":
        return Affine(tuple(-slope for slope in self.slopes), -self.offset)

    def __add__(self, other: "Affine") -> "Affine":
        slopes = tuple(a + b for a, b in zip(self.slopes, other.slopes, strict=True))
        return Affine(slopes, self.offset + other.offset)


@dataclass(frozen=True)
class Measure:
    """exp(exponent)/√volume times a normal distribution.

    The volume is positive, and clears the denominators of the mean and the covariance.
    """

    covariance: tuple[tuple[Expr, ...], ...]
    mean: tuple[Expr, ...]
    volume: Expr = S.One
    exponent: Expr = S.Zero

    @classmethod
    def of(cls, gaussian: Gaussian) -> "Measure":
        return cls(tuple(map(tuple, gaussian.covariance.tolist())), tuple(gaussian.mean))

    def centre(self, form: Affine) -> Expr:
        return _dot(form.slopes, self.mean) + form.offset

    def with_fields(self, form: Affine) -> list[Expr]:
        """The covariance of the form with each field."""
        return [_dot(form.slopes, row) for row in self.covariance]

    def between(self, first: Affine, second: Affine) -> Expr:
        return _dot(first.slopes, self.with_fields(second))

    def conditioned(self, form: Affine, variance: Expr, surprise: Expr, domains: Domains) -> "Measure":
        """The fields given that a reading of the form, of this variance, is its mean plus `surprise`."""
        links = self.with_fields(form)
        units = range(len(links))
        covariance = [list(row) for row in self.covariance]
        for a in units:
            for b in units[a:]:
                if links[a] != 0 and links[b] != 0:
                    entry = covariance[a][b] - links[a] * links[b] / variance
                    covariance[a][b] = covariance[b][a] = tidy(entry, domains)
        mean = tuple(m + link * surprise / variance for m, link in zip(self.mean, links, strict=True))
        return replace(self, covariance=tuple(map(tuple, covariance)), mean=mean)

    def pinned(self, form: Affine, noise: Expr, domains: Domains) -> "Measure":
        """The measure times √(2π) × the density at `form` of a normal of variance `noise`; δ(form) for 0."""
        variance = tidy(self.between(form, form) + noise, domains)
        centre = self.centre(form)
        given = self.conditioned(form, variance, -centre, domains)
        return Measure(
            given.covariance,
            tuple(tidy(m, domains) for m in given.mean),
            tidy(self.volume * variance, domains),
            tidy(self.exponent - centre**2 / (2 * variance), domains),
        )

    def tilted(self, curvature: Matrix, linear: Affine, domains: Domains) -> "Measure":
        """The measure times exp(−xᵀAx/2 + b·x + c): C → (1 + CA)⁻¹C, and the volume gains det(1 + CA)."""
        covariance, mean, slopes = Matrix(self.covariance), Matrix(self.mean), Matrix(linear.slopes)
        gradient = slopes - curvature * mean
        at_mean = linear.offset + (slopes - curvature * mean / 2).dot(mean)
        volume = S.One
        if curved := [a for a in range(len(mean)) if any(entry != 0 for entry in curvature.row(a))]:
            block, links = curvature[curved, curved], covariance[:, curved]
            stretch = eye(len(curved)) + block * covariance[curved, curved]
            _require_convergence(stretch, domains)
            volume = tidy(stretch.det(method="berkowitz"), domains)
            covariance -= links * stretch.adjugate(method="berkowitz") * block * links.T / volume
            covariance = covariance.applyfunc(lambda entry: tidy(entry, domains))
        shift = covariance * gradient
        return Measure(
            tuple(map(tuple, covariance.tolist())),
            tuple(tidy(m, domains) for m in mean + shift),
            tidy(self.volume * volume, domains),
            tidy(self.exponent + at_mean + gradient.dot(shift) / 2, domains),
        )


def cholesky_step(
    measure: Measure, form: Affine, variance: Expr, t: Symbol, domains: Domains
) -> tuple[Measure, dict[Symbol, Expr]]:
    """The fields given that the form is its mean plus t standard deviations.

    If they keep full rank, their covariances and slopes in t get names, which are added to `domains` and
    returned with their values. Multiplied out into minors, these would lose all digits near a singular
    state; nested, they are Cholesky's algorithm, which is stable.
    """
    exact = measure.conditioned(form, variance, tidy(sqrt(variance), domains) * t, domains)
    units = range(len(measure.mean))
    varying = [a for a in units if exact.covariance[a][a] != 0]
    block = Matrix(exact.covariance)[varying, varying]
    if len(free_symbols(*block)) < 3 or is_zero(block.det(method="berkowitz"), domains):
        return exact, {}
    names: dict[Symbol, Expr] = {}

    def named(label: str, value: Expr, domain: Domain) -> Symbol:
        symbol = Symbol(f"_{t}_{label}")
        names[symbol], domains[symbol] = value, domain
        return symbol

    slopes = [link / sqrt(variance) for link in measure.with_fields(form)]
    covariance, mean = [list(row) for row in exact.covariance], list(exact.mean)
    for a in varying:
        mean[a] = measure.mean[a] + t * (named(f"{a}", slopes[a], REAL) if slopes[a] != 0 else 0)
        for b in (b for b in varying if b >= a and covariance[a][b] != 0):
            entry = measure.covariance[a][b] - slopes[a] * slopes[b]
            covariance[a][b] = covariance[b][a] = named(f"{a}_{b}", entry, POSITIVE if a == b else REAL)
    return replace(exact, covariance=tuple(map(tuple, covariance)), mean=tuple(mean)), names


def principal_sums(matrix: Matrix) -> list[Expr]:
    """The elementary symmetric polynomials of the eigenvalues. Real eigenvalues are ≥ 0 if these all are."""
    power, sums = eye(matrix.rows), []
    for order in range(1, matrix.rows + 1):  # Faddeev–LeVerrier
        product = matrix * power
        sums.append(product.trace() / order)
        power = sums[-1] * eye(matrix.rows) - product
    return sums


def _require_convergence(stretch: Matrix, domains: Domains) -> None:
    if any(sign_of(total, domains) in (0, -1) for total in principal_sums(stretch)):
        raise NoSolution("the average diverges: the integrand grows faster than the Gaussian falls.")


def _dot(first: Sequence[Expr], second: Sequence[Expr]) -> Expr:
    return Add(*(a * b for a, b in zip(first, second, strict=True) if a != 0 and b != 0))
