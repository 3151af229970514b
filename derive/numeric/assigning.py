"""Applying assignments to a form, those that name another quantity included."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import product

from mpmath import mpf
from sympy import Eq, Symbol

from derive.core.calculus import free_symbols, substitute
from derive.core.errors import InputError
from derive.core.forms import (
    ClosedForm,
    Form,
    Given,
    Implicit,
    IndexedArray,
    Point,
    Procedure,
    Regime,
    Solution,
)
from derive.numeric.precise import evaluator, polish
from derive.numeric.values import require_conditions


class _Regimes(Mapping[str, Callable[[], Regime]]):
    """Regimes made from those of other forms. It is a view, for `locate` may add a regime to them."""

    def __init__(self, names: Callable[[], Iterable[str]], derive: Callable[[str], Regime]) -> None:
        self._names, self._derive = names, cache(derive)

    def __getitem__(self, name: str) -> Callable[[], Regime]:
        if name not in self._names():
            raise KeyError(name)
        return partial(self._derive, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(list(self._names()))


def parameters_of(form: Form) -> tuple[Symbol, ...]:
    if isinstance(form, ClosedForm):
        return free_symbols(form.expression, *(condition.positive for condition in form.conditions))
    return free_symbols(form.expression) if isinstance(form, IndexedArray) else form.parameters


def assign(form: Form, given: Given) -> Form:
    """The form with `given` substituted for its parameters. Unknowns are not parameters."""
    if isinstance(form, IndexedArray):
        kernels = tuple(
            Eq(kernel.lhs, substitute(kernel.rhs, given), evaluate=False) for kernel in form.kernels
        )
        return IndexedArray(
            form.indices, substitute(form.expression, given), kernels, substitute(form.written_out, given)
        )
    old = parameters_of(form)
    values = {symbol: given[symbol] for symbol in old if given.get(symbol, symbol) != symbol}
    if not values:
        return form
    if isinstance(form, ClosedForm):
        conditions = (replace(each, positive=substitute(each.positive, values)) for each in form.conditions)
        return ClosedForm(substitute(form.expression, values), tuple(conditions))
    expressions = [values.get(symbol, symbol) for symbol in old]

    def original(point: Point) -> Point:
        return dict(zip(old, evaluator(*expressions)(point), strict=True))

    if isinstance(form, Procedure):
        return Procedure(free_symbols(*expressions), lambda point: form.compute(original(point)))
    return Implicit(
        free_symbols(*expressions),
        _Regimes(lambda: form.regimes, lambda name: _assigned(form.regimes[name], values)),
        lambda point, near: form.locate(original(point), near),
        form.rule,
    )


def _assigned(derive: Callable[[], Regime], values: Given) -> Regime:
    regime = derive()
    values = {symbol: value for symbol, value in values.items() if symbol not in regime.unknowns}
    if captured := set(free_symbols(*values.values())) & set(regime.unknowns):
        raise InputError(f"an assignment uses {captured.pop()}, which this quantity solves for.")
    equations = tuple(substitute(equation, values) for equation in regime.equations)
    return Regime(regime.unknowns, equations, substitute(regime.value, values))


def as_implicit(form: ClosedForm | Implicit) -> Implicit:
    """A closed form is a system with no equations."""
    if isinstance(form, Implicit):
        return form
    regime = Regime((), (), form.expression)

    def locate(point: Point, near: Solution | None) -> Solution:
        require_conditions(form, point)
        return Solution("explicit")

    return Implicit(parameters_of(form), {"explicit": lambda: regime}, locate, "")


def compose(outer: Form, symbol: Symbol, inner: Form) -> Form:
    """`outer` with the quantity `inner` in place of its parameter `symbol`: one system of both."""
    if isinstance(inner, ClosedForm):
        result = assign(outer, {symbol: inner.expression})
        if isinstance(result, ClosedForm):
            return replace(result, conditions=result.conditions + inner.conditions)
        return result
    if not isinstance(inner, Implicit) or isinstance(outer, IndexedArray):
        raise InputError(f"{symbol} cannot be assigned here. Evaluate it first, and assign the number.")
    parameters = free_symbols(*(set(parameters_of(outer)) - {symbol}), *inner.parameters)
    if isinstance(outer, Procedure):
        compute = outer.compute
        return Procedure(parameters, lambda point: compute({**point, symbol: _solved(inner, point)[1]}))
    return _joined(as_implicit(outer), symbol, inner, parameters)


def _solved(form: Implicit, point: Point) -> tuple[Solution, object]:
    solution = form.locate(point, None)
    if solution.value is not None and not solution.error:
        return solution, mpf(solution.value)
    regime = form.regimes[solution.regime]()
    solved = polish(regime.equations, regime.unknowns, {**point, **solution.unknowns})
    unknowns = {unknown: solved[unknown] for unknown in regime.unknowns}
    return Solution(solution.regime, unknowns), evaluator(regime.value)(solved)[0]


def _joined(outer: Implicit, symbol: Symbol, inner: Implicit, parameters: tuple[Symbol, ...]) -> Implicit:
    def private(unknown: Symbol) -> Symbol:
        return Symbol(f"{unknown}_{symbol.name.replace('.', '_')}")

    def regime(outer_name: str, inner_name: str) -> Regime:
        first, second = inner.regimes[inner_name](), outer.regimes[outer_name]()
        renamed = {unknown: private(unknown) for unknown in first.unknowns}
        value = {symbol: substitute(first.value, renamed)}
        equations = [substitute(equation, renamed) for equation in first.equations]
        equations += [substitute(equation, value) for equation in second.equations]
        return Regime(
            (*renamed.values(), *second.unknowns), tuple(equations), substitute(second.value, value)
        )

    def locate(point: Point, near: Solution | None) -> Solution:
        first, value = _solved(inner, point)
        second = outer.locate({**point, symbol: value}, None)
        unknowns = {private(unknown): number for unknown, number in first.unknowns.items()}
        name, unknowns = f"{second.regime}; {first.regime}", unknowns | dict(second.unknowns)
        return replace(second, regime=name, unknowns=unknowns)

    def pairs() -> dict[str, tuple[str, str]]:
        return {"; ".join(pair): pair for pair in product(outer.regimes, inner.regimes)}

    regimes = _Regimes(pairs, lambda name: regime(*pairs()[name]))
    return Implicit(parameters, regimes, locate, f"{outer.rule} {symbol}: {inner.rule}".strip())
