"""The assignments of a run: numbers, lists and formulas, from the command line and from a state file."""

from collections.abc import Callable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
from sympy import Expr, Float, Rational, Symbol

from derive.api.formulas import Evaluator, Term
from derive.api.loaded import LoadedModel, about
from derive.core.calculus import free_symbols, substitute
from derive.core.errors import InputError, suggestion
from derive.core.files import MAX_BYTES
from derive.core.model_file import read_toml
from derive.core.reading import read_array, read_value, spell
from derive.numeric.ranges import Grid, split_ranges
from derive.numeric.trajectory import Runner, Setting


def read_settings(
    runner: Runner, assignments: Mapping[str, object], state: Path | None
) -> tuple[Grid, dict[str, Setting]]:
    """A list is an array for the names that take one, and a range for all others."""
    stored = read_toml(state, MAX_BYTES) if state else {}
    places = {spell(name): f"{state}, {name}" for name in stored} | {
        spell(name): name for name in assignments
    }
    merged = {spell(name): value for name, value in (*stored.items(), *assignments.items())}
    arrays = {
        name: value
        for name, value in merged.items()
        if name in runner.arrays and not (isinstance(value, str) and ":" in value)
    }
    grid, scalars = split_ranges(
        {name: merged[name] for name in merged if name not in arrays}, runner.domains
    )
    settings = {name: read_value(value, places[name]) for name, value in scalars.items()}
    settings |= {name: _read_array(value, places[name]) for name, value in arrays.items()}
    used = {symbol.name for setting in settings.values() for symbol in free_symbols(*_entries(setting))}
    for name in merged:
        if Symbol(name) not in runner.domains and name not in used:
            hint = suggestion(name, map(str, runner.domains))
            raise InputError(f"{places[name]}: a run of this model takes no {name!r}. {hint}")
    return grid, settings


def _read_array(value: object, place: str, depth: int = 0) -> Setting:
    if isinstance(value, str) and not depth:
        items = read_array(f"[{value}]", place)
        return items[0] if len(items) == 1 else items
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, list | tuple) and depth < 2:
        return [_read_array(item, place, depth + 1) for item in value]
    return read_value(value, place)


def _entries(setting: Setting) -> Iterator[Expr]:
    if isinstance(setting, list):
        for item in setting:
            yield from _entries(item)
    else:
        yield setting


def _mapped(setting: Setting, change: Callable[[Expr], Expr]) -> Setting:
    return [_mapped(item, change) for item in setting] if isinstance(setting, list) else change(setting)


def resolve(model: LoadedModel, runner: Runner, settings: Mapping[str, Setting]) -> dict[str, Setting]:
    """Settings substituted into each other, with the quantities that they name evaluated."""
    scalars = {Symbol(name): value for name, value in settings.items() if isinstance(value, Expr)}
    named = free_symbols(*(entry for setting in settings.values() for entry in _entries(setting)))
    known = {symbol: _quantity(model, symbol, scalars) for symbol in named if "." in symbol.name}
    try:
        order = list(
            TopologicalSorter({name: free_symbols(value) for name, value in scalars.items()}).static_order()
        )
    except CycleError as error:
        raise InputError(f"the assignment to {error.args[1][0]} refers to itself.") from None
    for symbol in filter(scalars.__contains__, order):
        known[symbol] = substitute(scalars[symbol], known)
        if known[symbol].is_number and symbol in runner.domains:
            runner.domains.require(symbol, known[symbol])
    return {name: _mapped(value, lambda entry: substitute(entry, known)) for name, value in settings.items()}


def _quantity(model: LoadedModel, symbol: Symbol, scalars: Mapping[Symbol, Expr]) -> Expr:
    others = {name.name: value for name, value in scalars.items() if not value.has(symbol)}
    term = Term(model.quantity(symbol.name).name)
    with about(term.quantity):
        return Rational(Float(Evaluator(model, others).term(term, {}).number, 17))


def state_text(state: Mapping[str, Any]) -> str:
    """TOML that `read_settings` reads back exactly."""
    return "".join(f"{name} = {value!r}\n".replace("], [", "],\n  [") for name, value in state.items())
