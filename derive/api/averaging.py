"""The verb `average`: one Gaussian average, with no model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sympy import Expr, Matrix, Symbol, eye, nan, oo, zeros, zoo

from derive.core.algebra import is_zero, sign_of
from derive.core.assignments import Assignments
from derive.core.calculus import free_symbols, substitute
from derive.core.domains import NON_NEGATIVE, REAL, Domains
from derive.core.errors import InputError, suggestion
from derive.core.reading import read_array, read_value, spell
from derive.gaussian import Gaussian, explained_average
from derive.gaussian.identities import Identity
from derive.gaussian.measure import principal_sums

MAX_FIELDS = 12


def average(
    integrand: object,
    /,
    over: str | Sequence[object],
    cov: object = None,
    mean: object = None,
    assume: str | Iterable[str] = (),
    **assignments: object,
) -> Expr:
    """The mean of `integrand` over jointly Gaussian fields, standard normal by default.

    Everything may be text, numbers or SymPy. Other symbols are real, unless `assume` narrows them.

    >>> average("x^2*y^2", over="x,y", cov="[[1, c], [c, 1]]")
    2*c**2 + 1
    """
    return explain_average(integrand, over, cov, mean, assume, assignments)[0]


def explain_average(
    integrand: object,
    over: str | Sequence[object],
    cov: object,
    mean: object,
    assume: str | Iterable[str],
    assignments: Mapping[str, object],
) -> tuple[Expr, list[Identity]]:
    fields = _read_fields(over)
    size = len(fields)
    function = read_value(integrand, "the integrand")
    covariance = eye(size) if cov is None else _read_matrix(cov, "--cov", size, size)
    centre = zeros(size, 1) if mean is None else _read_matrix(mean, "--mean", size, 1)
    given = Assignments({Symbol(spell(name)): read_value(value, name) for name, value in assignments.items()})
    named = set(free_symbols(function, *covariance, *centre, *given.stated.values())) - set(fields)
    for symbol in given.keys() - named:
        hint = suggestion(symbol.name, map(str, named), "It has no parameter of that name.")
        raise InputError(f"cannot assign {symbol} in this average. {hint}")
    function = substitute(function, given)
    covariance, centre = (
        part.applyfunc(lambda entry: substitute(entry, given)) for part in (covariance, centre)
    )
    if any(part.has(*fields) for part in (covariance, centre, *given.values())):
        raise InputError("the mean, the covariance and assignments cannot depend on the fields.")
    if any(part.has(oo, -oo, zoo, nan) for part in (function, covariance, centre)):
        raise InputError("the integrand, the mean or the covariance is not finite at these values.")
    variances = {entry: NON_NEGATIVE for entry in covariance.diagonal() if entry.is_Symbol}
    domains = Domains(dict.fromkeys(named, REAL) | variances).assuming(assume)
    _require_covariance(covariance, domains)
    return explained_average(function, Gaussian(fields, covariance, centre), domains)


def _read_fields(over: str | Sequence[object]) -> list[Symbol]:
    names = over.replace(",", " ").split() if isinstance(over, str) else over
    fields = [read_value(name, "--over") for name in ([names] if isinstance(names, Symbol) else names)]
    if not fields or not all(field.is_Symbol for field in fields) or len(set(fields)) < len(fields):
        raise InputError("--over takes different names, separated by commas, as in x,y.")
    if len(fields) > MAX_FIELDS:
        raise InputError(f"--over: more fields than the limit of {MAX_FIELDS}.")
    return fields


def _read_matrix(value: Any, place: str, rows: int, columns: int) -> Matrix:
    def listed(part: Any) -> list[Any]:
        part = part.tolist() if hasattr(part, "tolist") else part
        return list(part) if isinstance(part, list | tuple) else [part]

    table = [listed(row) for row in listed(read_array(value, place) if isinstance(value, str) else value)]
    if len(table) != rows or any(len(row) != columns for row in table):
        shape = f"{rows} numbers" if place == "--mean" else f"{rows} rows of {columns}"
        raise InputError(f"{place}: expected {shape}, one for each field.")
    return Matrix([[read_value(entry, place) for entry in row] for row in table])


def _require_covariance(covariance: Matrix, domains: Domains) -> None:
    if not all(is_zero(entry, domains) for entry in covariance - covariance.T):
        raise InputError("--cov: the covariance is not symmetric.")
    numeric = [a for a in range(covariance.rows) if covariance[a, a].is_number]
    pairs = [covariance[[a, b], [a, b]].det() for a in numeric for b in numeric if a < b]
    if any(
        sign_of(minor, domains) == -1
        for minor in (*covariance.diagonal(), *pairs, *principal_sums(covariance))
    ):
        raise InputError("--cov: the covariance is not positive semi-definite.")
