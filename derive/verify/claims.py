"""A claim: two expressions that are said to be equal, exactly or in a limit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sympy import Expr, Symbol, nan, oo, zoo

from derive.core.calculus import free_symbols, nodes, substitute
from derive.core.domains import REAL, Domains
from derive.core.errors import InputError, Undecided
from derive.core.forms import ClosedForm, Form, Implicit
from derive.core.special import GaussianIntegral
from derive.gaussian import Gaussian, average
from derive.numeric.assigning import parameters_of
from derive.numeric.precise import integral_depth
from derive.series.limits import Limit, Setting, read_limits
from derive.verify.latex.syntax import Sum
from derive.verify.latex.tokens import Token, Unreadable
from derive.verify.meaning import ROUNDED_DIGITS, Marker, Reader
from derive.verify.scope import Notes, Scope
from derive.verify.table import Table
from derive.verify.units import domains_of_entries, over_means

#: Each further one would take a hundred times as long.
MAX_INTEGRALS = 2


@dataclass(frozen=True)
class Claim:
    """Each quantity in `left` and `right` is a symbol, and `forms` says what it stands for."""

    left: Expr
    right: Expr
    forms: Mapping[Symbol, Form]
    #: For each form, all that it depends on, as the key of a cache.
    keys: Mapping[Symbol, object]
    setting: Setting
    notes: Notes
    limits: Sequence[Limit]
    #: Parameters that the claim leaves out, and that were given their defaults.
    defaults: Mapping[Symbol, Expr]
    #: left − right, read again with a marker.
    reread: Callable[[Marker], Expr]
    #: The source from a token on.
    quote: Callable[[Token], str]
    #: Order parameters that a claim names are held at generic values. This reads it with them solved for.
    at_solution: "Callable[[], Claim] | None" = None

    @cached_property
    def formulas(self) -> dict[Symbol, Expr]:
        """Of the quantities that have one: closed forms, and single regimes whose value needs no solving."""
        formulas = {}
        for symbol, form in self.forms.items():
            if isinstance(form, ClosedForm):
                formulas[symbol] = form.expression
            elif isinstance(form, Implicit) and len(form.regimes) == 1:
                regime = next(iter(form.regimes.values()))()
                formulas |= {} if regime.value.has(*regime.unknowns) else {symbol: regime.value}
        return formulas

    def explicit(self, expression: Expr) -> Expr:
        return substitute(expression, self.formulas)

    @property
    def parameters(self) -> tuple[Symbol, ...]:
        others = {*self.forms, *self.notes.rounded, *self.notes.orders}
        symbols = free_symbols(self.left, self.right, *_needed(self.forms), *self.setting.facts)
        return tuple(symbol for symbol in symbols if symbol not in others)


def read_claim(left: Sum, right: Sum, table: Table, branch: int, approximate: bool) -> Claim:
    digits = 1 if approximate else ROUNDED_DIGITS

    def sides(reader: Reader) -> list[Expr]:
        return [
            closed(over_means(reader.sum(side, Scope())), table.setting.domains) for side in (left, right)
        ]

    def reread(marker: Marker) -> Expr:
        first, second = sides(Reader(table, branch, digits, marker))
        return first - second

    reader = Reader(table, branch, digits)
    expressions, notes = sides(reader), reader.notes
    _require_comparable(expressions)
    written = set(free_symbols(*expressions))
    uses = {symbol: use for symbol, use in notes.uses.items() if symbol in written}
    free = {symbol for symbol in written - table.given.keys() if table.notation.is_order_parameter(symbol)}
    written_out = notes.has_entries and not notes.has_kernels
    forms = {symbol: table.form(use, {}, written_out) for symbol, use in uses.items()}
    needed = _needed(forms)
    # A parameter that these quantities lack is free to be one of the author's auxiliary variables.
    if forms and (own := {symbol for symbol in written - needed if table.may_define(symbol)}):
        return read_claim(left, right, replace(table, shadowed=table.shadowed | own), branch, approximate)
    if solved := free - needed:

        def at_solution() -> Claim:
            return read_claim(left, right, table.solving(solved), branch, approximate)

        try:
            claim = read_claim(left, right, table.holding(solved), branch, approximate)
        except InputError:
            if all(table.solution(symbol) == symbol.name for symbol in solved):
                raise
            return at_solution()  # the comment's group solves for it, and cannot hold it
        return replace(claim, at_solution=at_solution)
    if forms and notes.unknown:
        cause = "this starts a symbol that is no parameter or quantity of the model, and is defined nowhere"
        raise Unreadable(next(iter(notes.unknown.values())), cause)
    infinite = {
        name: value for name, value in table.given.items() if value in (oo, -oo) and name in needed | written
    }
    points = {str(name): point for name, point in (infinite | notes.limits).items()} | dict(
        table.directive.limits
    )
    limits = read_limits(points) if points else []
    mentioned = {*written, *table.given, *table.assumed, *notes.seen, *(limit.symbol for limit in limits)}
    defaults = {name: value for name, value in table.notation.defaults.items() if name in needed - mentioned}
    if defaults:
        forms = {symbol: table.form(use, defaults, written_out) for symbol, use in uses.items()}
    keys = {symbol: (table.notation.fingerprint, use, table.given, defaults) for symbol, use in uses.items()}
    first, second = expressions
    domains = table.setting.domains.extended(domains_of_entries(written | needed))
    setting = replace(table.setting, domains=domains)
    return Claim(first, second, forms, keys, setting, notes, limits, defaults, reread, table.formula.quote)


def _require_comparable(sides: Sequence[Expr]) -> None:
    if any(node in (oo, -oo, zoo, nan) for node in nodes(*sides)):
        raise Undecided("one side is infinite. Write how it grows, and name the limit.")
    if any(
        isinstance(node, GaussianIntegral) and integral_depth(node) > MAX_INTEGRALS for node in nodes(*sides)
    ):
        raise Undecided(f"integrals with no closed form are nested past the limit of {MAX_INTEGRALS}.")


def _needed(forms: Mapping[Symbol, Form]) -> set[Symbol]:
    return {symbol for form in forms.values() for symbol in parameters_of(form)}


def closed(expression: Expr, domains: Domains) -> Expr:
    """With its Gaussian integrals done, as far as they can be. Those directly nested are done together."""
    if not any(isinstance(node, GaussianIntegral) for node in nodes(expression)):
        return expression
    variables = []
    while isinstance(expression, GaussianIntegral):
        variables.append(expression.variable)
        expression = expression.integrand
    if not variables:
        return expression.func(*(closed(argument, domains) for argument in expression.args))
    inner = domains.extended(dict.fromkeys(variables, REAL))
    return average(closed(expression, inner), Gaussian(variables), inner)
