"""The verb `expand`, for a model's quantities and for any expression."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from time import process_time
from typing import TYPE_CHECKING

from sympy import Expr, S, Symbol, nan, oo, zoo

from derive.api.loaded import LoadedModel, about
from derive.core.assignments import Assignments
from derive.core.calculus import free_symbols, nodes, substitute
from derive.core.domains import NAMED, REAL, Domain, Domains
from derive.core.errors import InputError, NoSolution, suggestion
from derive.core.forms import ClosedForm, Form
from derive.core.reading import read_expression, read_value, spell
from derive.numeric.assigning import compose, parameters_of
from derive.numeric.cache import cached

if TYPE_CHECKING:
    from derive.api.expanded import Expanded
    from derive.series.limits import Limit, Setting
    from derive.series.measuring import LocalExponent

Limits = Mapping[str, object] | Iterable[str] | str
Assumptions = str | Iterable[str]
DEFAULT_TERMS = 4
#: Seconds of processor time after which an expansion is given up.
DEFAULT_TIMEOUT = 60.0


def expand(
    expression: object,
    /,
    limit: Limits,
    terms: int = DEFAULT_TERMS,
    confirm: bool = True,
    assume: Assumptions = (),
    timeout: float = DEFAULT_TIMEOUT,
    **assignments: object,
) -> "Expanded":
    """The first `terms` non-zero terms of an expression, given as text or in SymPy.

    Symbols are positive, unless `assume` or their SymPy assumptions say otherwise.

    >>> series = expand("asin(1/(1 + T))", limit={"T": 0}, terms=2)
    >>> series.expression, series.order
    (-sqrt(2)*sqrt(T) + pi/2, T**(3/2))
    """
    return expand_expression(expression, assignments, limit, terms, confirm, assume, timeout)


def expand_expression(
    expression: object,
    assignments: Mapping[str, object],
    limit: Limits,
    terms: int,
    confirm: bool,
    assume: Assumptions,
    timeout: float,
) -> "Expanded":
    from derive.api.expanded import Expanded
    from derive.series.engine import expand_form

    own = {Symbol(s.name): s for s in free_symbols(expression)} if isinstance(expression, Expr) else {}
    declared = {plain: symbol for plain, symbol in own.items() if plain != symbol}
    function = (
        expression if own and not declared and _is_exact(expression) else read_value(expression, "--expr")
    )
    given = Assignments({Symbol(spell(name)): read_value(value, name) for name, value in assignments.items()})
    for symbol in given.keys() - set(free_symbols(function, *given.stated.values())) if given else ():
        hint = suggestion(symbol.name, map(str, free_symbols(function)), "It has no symbol of that name.")
        raise InputError(f"cannot assign {symbol} in this expression. {hint}")
    form = ClosedForm(
        substitute(function, {s: value for s, value in given.items() if value not in (oo, -oo)})
    )
    limits = _limits(form, given, limit)
    # The variable may go anywhere. It stays positive on its way to 0, like every other symbol.
    domains = Domains({each.symbol: REAL for each in limits if each.point != 0 or each.side})
    domains.update({plain: _domain_of(symbol) for plain, symbol in declared.items()})
    setting = _setting(domains, assume, timeout)
    expansion = expand_form(form, limits, terms, setting, confirm)
    return Expanded(expansion, "", "f", form, setting, declared)


class Expanding(LoadedModel):
    def expand(
        self,
        quantity: str,
        /,
        limit: Limits,
        terms: int = DEFAULT_TERMS,
        confirm: bool = True,
        assume: Assumptions = (),
        timeout: float = DEFAULT_TIMEOUT,
        **assignments: object,
    ) -> "Expanded":
        """The first `terms` non-zero terms of a quantity, or of an expression in quantities.

        Of several limits, all but the last keep their leading term: `limit={"K": "oo", "T": 0}`.
        """
        return self.expansion(quantity, assignments, limit, terms, confirm, assume, timeout)

    def expansion(
        self,
        quantity: str,
        assignments: Mapping[str, object],
        limit: Limits,
        terms: int = DEFAULT_TERMS,
        confirm: bool = True,
        assume: Assumptions = (),
        timeout: float = DEFAULT_TIMEOUT,
    ) -> "Expanded":
        """As `expand`, for parameters of any name."""
        from derive.api.expanded import Expanded
        from derive.series.engine import expand_form

        given = self.read_assignments(assignments)
        latex = self.quantities[spell(quantity)].latex if spell(quantity) in self.quantities else "f"
        form = self._formula(quantity, given)
        limits = self._own_limits(form, given, limit)
        setting = _setting(self.domains(), assume, timeout)
        request = (given.stated, limits, terms, confirm, setting.domains, setting.facts)
        with about(quantity):
            key = ("expand", self.family.fingerprint, quantity, request)
            expansion = cached(key, lambda: expand_form(form, limits, terms, setting, confirm))
        return Expanded(expansion, quantity, latex, form, setting)

    def power_law(
        self, quantity: str, /, limit: Limits, decades: int = 8, **assignments: object
    ) -> "list[LocalExponent]":
        """The quantity and its local exponent at each decade towards the limit: measured, not derived."""
        from derive.series.measuring import local_exponents

        given = self.read_assignments(assignments)
        form = self._formula(quantity, given)
        *_, last = limits = self._own_limits(form, given, limit)
        if any(each.symbol not in given for each in limits[:-1]):
            raise InputError("--measure takes one limit.")
        with about(quantity):
            values = self.numbers_for(form, {**given, last.symbol: S.One})
            return local_exponents(form, last.sides(self.domains())[0], values, decades)

    def _formula(self, text: str, given: Assignments) -> Form:
        """One quantity, or one system of all those that an expression names."""
        expression = (
            Symbol(spell(text)) if spell(text) in self.quantities else read_expression(text, "quantity")
        )
        known = {*self.family.domains, *free_symbols(*given.values())}
        names = [
            s
            for s in free_symbols(expression)
            if s not in given and s.name in self.quantities or s not in known
        ]
        if expression.is_Symbol:
            names = [expression]
        forms = {}
        for symbol in names:
            self.quantity(symbol.name)
            with about(symbol.name):
                forms[symbol] = self.form(symbol.name, given)
        if expression in forms:
            return forms[expression]
        form: Form = ClosedForm(
            substitute(expression, {s: v for s, v in given.items() if v.is_finite is not False})
        )
        for symbol, inner in forms.items():
            form = compose(form, symbol, inner)
        return form

    def _own_limits(self, form: Form, given: Assignments, limit: Limits) -> "list[Limit]":
        limits = _limits(form, given, limit)
        known = {symbol.name for symbol in (*self.family.domains, *free_symbols(*given.values()))}
        for each in limits:
            if each.symbol.name not in known:
                raise InputError(
                    f"{self.name} has no parameter {each.symbol.name!r}. {suggestion(each.symbol.name, known)}"
                )
        return limits


def _limits(form: Form, given: Assignments, limit: Limits) -> "list[Limit]":
    """An assignment of ±oo that is still open is a limit, and is taken first."""
    from derive.series.limits import Limit, read_limits

    if isinstance(form, ClosedForm) and _holds(form.expression, nan, zoo, oo, -oo):
        raise NoSolution("the expression is undefined or infinite at these values.")
    limits = [replace(each, point=substitute(each.point, given)) for each in read_limits(limit)]
    for each in limits:
        if each.symbol in given:
            raise InputError(f"{each.symbol} is both assigned and the variable of a limit. Leave one out.")
    infinite = [Limit(symbol, value) for symbol, value in given.items() if value in (oo, -oo)]
    return [each for each in infinite if each.symbol in parameters_of(form)] + limits


def _setting(domains: Domains, assume: Assumptions, timeout: float) -> "Setting":
    from derive.series.limits import Setting

    if not timeout > 0:
        raise InputError("the timeout must be a positive number of seconds.")
    return Setting(domains, deadline=process_time() + timeout).assuming(assume)


def _domain_of(symbol: Symbol) -> Domain:
    return next(
        (NAMED[name] for name in ("positive", "negative", "nonnegative") if getattr(symbol, f"is_{name}")),
        REAL,
    )


def _is_exact(expression: Expr) -> bool:
    return not any(node.is_Float for node in nodes(expression))


def _holds(expression: Expr, *wanted: Expr) -> bool:
    return not set(wanted).isdisjoint(nodes(expression))
