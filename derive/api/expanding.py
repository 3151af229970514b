"""The verb `expand`, for a model's quantities and for any expression."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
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
    from derive.series.expansion import Expansion
    from derive.series.limits import Limit, Setting
    from derive.series.measuring import LocalExponent

Limits = Mapping[str, object] | Iterable[str] | str
Assumptions = str | Sequence[str]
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

    function, declared = _read_function(expression)
    given = Assignments({Symbol(spell(name)): read_value(value, name) for name, value in assignments.items()})
    form = ClosedForm(substitute(function, _finite(given)))
    limits = _limits(form, given, limit)
    if isinstance(expression, str):  # read from the text, where a name stands even if it cancels
        names = re.findall(r"[A-Za-z][\w.]*", spell(" ".join([expression, *map(str, assignments.values())])))
        for symbol in (*given, *(each.symbol for each in limits)):
            if symbol.name not in names:
                hint = suggestion(symbol.name, map(str, free_symbols(function)), "Check its spelling.")
                raise InputError(f"{symbol} does not occur in the expression. {hint}")
    # The variable may go anywhere. It stays positive on its way to 0, like every other symbol.
    domains = Domains({each.symbol: REAL for each in limits if each.point != 0 or each.side})
    domains.update({plain: _domain_of(symbol) for plain, symbol in declared.items()})
    setting = _setting(domains, assume, timeout)
    expansion = _series(form, limits, terms, setting, confirm)
    command = partial(_command, ["--expr", expression], given, limits, terms, assume)
    return Expanded(expansion, "", "f", form, setting, command, declared)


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

        given = self.read_assignments(assignments)
        latex = self.quantities[spell(quantity)].latex if spell(quantity) in self.quantities else "f"
        form = self._formula(quantity, given)
        limits = self._own_limits(form, given, limit)
        setting = _setting(self.domains(), assume, timeout)
        request = (given.stated, limits, terms, confirm, setting.domains, setting.facts)
        with about(quantity):
            key = ("expand", self.family.fingerprint, quantity, request)
            expansion = cached(key, lambda: _series(form, limits, terms, setting, confirm))
        return Expanded(
            expansion,
            quantity,
            latex,
            form,
            setting,
            partial(_command, [self.family.file.source, quantity], given, limits, terms, assume),
        )

    def power_law(
        self,
        quantity: str,
        /,
        limit: Limits,
        decades: int = 8,
        timeout: float = DEFAULT_TIMEOUT,
        **assignments: object,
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
            side, setting = last.sides(self.domains())[0], _setting(self.domains(), (), timeout)
            return local_exponents(form, side, values, decades, setting.deadline)

    def _formula(self, text: str, given: Assignments) -> Form:
        """One quantity, or one system of all those that an expression names."""
        expression = read_expression(text, "quantity")
        parameters = {*self.family.domains, *free_symbols(*given.values())} if expression.args else set()
        form: Form = ClosedForm(substitute(expression, _finite(given)) if expression.args else expression)
        for symbol in parameters_of(form):
            if symbol not in parameters or (symbol.name in self.quantities and symbol not in given):
                name = self.quantity(symbol.name).name
                with about(name):
                    inner = self.form(name, given)
                form = compose(form, symbol, inner) if expression.args else inner
        return form

    def _own_limits(self, form: Form, given: Assignments, limit: Limits) -> "list[Limit]":
        limits = _limits(form, given, limit)
        known = {symbol.name for symbol in (*self.family.domains, *free_symbols(*given.values()))}
        for each in limits:
            if each.symbol.name not in known:
                hint = suggestion(each.symbol.name, known)
                raise InputError(f"{self.name} has no parameter {each.symbol.name!r}. {hint}")
        return limits


def _series(form: Form, limits: "list[Limit]", terms: int, setting: "Setting", confirm: bool) -> "Expansion":
    from derive.series.engine import expand_form

    found = expand_form(form, limits, terms, setting, confirm)
    if found.order and not found.terms:
        raise NoSolution(f"all terms cancel as far as O({found.order}). It is zero, or smaller than that.")
    return found


def _limits(form: Form, given: Assignments, limit: Limits) -> "list[Limit]":
    """An assignment of ±oo that is still open is a limit, and is taken first."""
    from derive.series.limits import Limit, read_limits

    if isinstance(form, ClosedForm) and {nan, zoo, oo, -oo} & set(nodes(form.expression)):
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


def _finite(given: Assignments) -> dict[Symbol, Expr]:
    return {symbol: value for symbol, value in given.items() if value not in (oo, -oo)}


def _read_function(expression: object) -> tuple[Expr, dict[Symbol, Symbol]]:
    """The expression in plain symbols, and the caller's own for those that carried assumptions."""
    if not isinstance(expression, Expr):
        return read_value(expression, "--expr"), {}
    declared = {Symbol(s.name): s for s in free_symbols(expression) if s != Symbol(s.name)}
    # Reading walks the expression as a tree, which is slow for a large one.
    plain = not declared and not any(node.is_Float for node in nodes(expression))
    return expression if plain else read_value(expression, "--expr"), declared


def _domain_of(symbol: Symbol) -> Domain:
    kinds = [name for name in ("positive", "negative", "nonnegative") if getattr(symbol, f"is_{name}")]
    return NAMED[kinds[0]] if kinds else REAL


def _command(
    subject: list[object], given: Assignments, limits: "list[Limit]", terms: int, assume: Assumptions
) -> list[str]:
    """The words that ask for the same expansion on the command line."""
    words = ["derive", "expand", *subject, *(f"{name}={value}" for name, value in given.stated.items())]
    for each in limits:
        words += ["--limit", str(each).replace(" -> ", "=")] * (each.symbol not in given)
    for text in [assume] if isinstance(assume, str) else assume:
        words += ["--assume", text]
    return [*map(str, words), "--terms", str(terms)]
