"""The symbol table of one equation: its comment's names first, then the model's, then the document's."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from sympy import Expr, Symbol, oo

from derive.core.calculus import free_symbols, substitute
from derive.core.domains import Domains
from derive.core.errors import InputError, suggestion
from derive.core.forms import ClosedForm, Form, Given, IndexedArray
from derive.core.reading import read_value, spell
from derive.numeric.assigning import parameters_of
from derive.series.limits import Setting, read_limits
from derive.verify.definitions import Definition, Definitions
from derive.verify.directives import Directive
from derive.verify.latex.document import Formula
from derive.verify.names import Name, name_for
from derive.verify.subject import Notation
from derive.verify.units import over_means


@dataclass(frozen=True)
class Use:
    """A quantity in a formula, with the values that its arguments give to parameters."""

    quantity: str
    arguments: tuple[tuple[Symbol, Expr], ...] = ()
    #: The author's letters for the indices of an array.
    indices: tuple[str, ...] = ()

    @property
    def symbol(self) -> Symbol:
        parts = (*self.indices, *(f"{name}={value}" for name, value in self.arguments))
        return Symbol(f"{self.quantity}({', '.join(parts)})")


Entry: TypeAlias = Expr | Use | tuple[Definition, dict[str, str]]


@dataclass
class Table:
    notation: Notation
    definitions: Definitions
    formula: Formula
    directive: Directive
    #: The symbols that a comment has made stand for quantities.
    bound: Mapping[Name, str] = field(default_factory=dict)
    #: Whether a comment stands at this very equation, and so vouches that it makes a claim.
    directed: bool = False
    #: Parameters of the model whose letters the document uses for variables of its own.
    shadowed: frozenset[Symbol] = frozenset()

    def __post_init__(self) -> None:
        model, directive = self.notation.model, self.directive
        self.groups = [
            name if name in self.notation.groups else name.rpartition(".")[0] for name in directive.names
        ]
        self.setting = Setting(model.domains() if model else Domains()).assuming(directive.assumptions)
        limits = [limit.symbol for limit in read_limits(directive.limits)] if directive.limits else []
        self.means = {
            name_for(Symbol(spell(name))): read_value(value, "--mean")
            for name, value in directive.means.items()
        }
        self.given, self.own = self._read_assignments()
        values = {**self.own, **self.given}
        introduced = {symbol: symbol for symbol in free_symbols(*values.values(), *limits)}
        finite = {symbol: value for symbol, value in values.items() if value not in (oo, -oo)}
        self.values = {**introduced, **finite}
        self._assigned = {name_for(symbol): symbol for symbol in self.values if "." not in symbol.name}

    def _read_assignments(self) -> tuple[dict[Symbol, Expr], dict[Symbol, Expr]]:
        """Those that the model knows or that they use, and those to symbols of the author's own."""
        model = self.notation.model
        values = {
            Symbol(spell(name)): read_value(text, name) for name, text in self.directive.assignments.items()
        }
        needed = {symbol for symbol in values if model and symbol in model.family.domains}
        for _ in values:
            needed |= set(free_symbols(*(values[symbol] for symbol in needed))) & values.keys()
        given = (
            model.read_assignments({symbol.name: values[symbol] for symbol in values if symbol in needed})
            if model
            else {}
        )
        own = {symbol: value for symbol, value in values.items() if symbol not in needed}
        for _ in own:
            own = {symbol: substitute(value, {**own, **given}) for symbol, value in own.items()}
        return given, own

    def require_written(self, written: set[Name]) -> None:
        """An assignment to a name that is neither the model's nor anywhere in the document is misspelt."""
        for symbol in self.own:
            if name_for(symbol) not in written:
                hint = suggestion(symbol.name, map(str, self.notation.parameters.values()), "Remove it.")
                raise InputError(f"{symbol} is no parameter, and no symbol of this document. {hint}")

    def look_up(self, name: Name) -> Entry | None:
        for spelling in name.spellings():
            if spelling in self.bound:
                return Use(self.bound[spelling])
            if symbol := self._assigned.get(spelling) or self.notation.parameters.get(spelling):
                if symbol in self.shadowed:
                    return self.definitions.find(name, self.formula)
                return self.values.get(symbol, symbol)
        if quantity := self.notation.quantity(name, self.groups):
            return Use(quantity)
        return self.notation.entry(name) or self.definitions.find(name, self.formula)

    @property
    def assumed(self) -> set[Symbol]:
        """The parameters that --assume speaks of. A default might contradict it."""
        words = re.findall(r"\w+", spell(" ".join(self.directive.assumptions)))
        return set(map(Symbol, words))

    def is_assigned(self, name: Name) -> bool:
        """Whether it is a parameter of the model or of a comment."""
        return name in self._assigned or name in self.notation.parameters

    def under(self, condition: Directive) -> "Table":
        return self if condition == Directive() else replace(self, directive=self.directive.then(condition))

    def holding(self, symbols: Iterable[Symbol]) -> "Table":
        return self.under(Directive(assignments={symbol.name: symbol for symbol in symbols}))

    def solving(self, symbols: set[Symbol]) -> "Table":
        """Those that the others depend on, as x does on α, stay parameters."""
        needed: set[Symbol] = set()
        for symbol in symbols:
            with suppress(InputError):
                needed.update(parameters_of(self.form(Use(self.solution(symbol)), {})))
        solved = {name: self.solution(symbol) for symbol in symbols - needed if (name := name_for(symbol))}
        return replace(self, bound={**self.bound, **solved})

    def solution(self, symbol: Symbol) -> str:
        """The quantity that solves for an order parameter: that of a comment's group, if it has one."""
        grouped = (f"{group}.{symbol}" for group in self.groups)
        return next((name for name in grouped if name in self.notation.quantities), symbol.name)

    def may_define(self, symbol: Symbol) -> bool:
        name = name_for(symbol)
        is_free = symbol in self.notation.parameters.values() and symbol not in {*self.shadowed, *self.values}
        is_free &= not self.notation.is_order_parameter(symbol)
        found = self.definitions.find(name, self.formula) if is_free and name else None
        return found is not None and not found[0].is_special_case

    def use_of(self, symbol: Symbol) -> Use | None:
        """The quantity that a name in an assignment's value stands for."""
        is_quantity = (
            symbol.name in self.notation.quantities and symbol not in self.notation.parameters.values()
        )
        return Use(symbol.name) if is_quantity or "." in symbol.name else None

    def form(self, use: Use, defaults: Given, written_out: bool = False) -> Form:
        if self.notation.model is None:
            raise InputError(f"{use.quantity} needs a model. Add --model.")
        form = self.notation.model.form(use.quantity, {**defaults, **self.given, **dict(use.arguments)})
        if not isinstance(form, IndexedArray):
            return form
        labels = dict(zip(form.indices, use.indices, strict=False))
        return ClosedForm(over_means(form.written_out if written_out else form.expression, free=labels))
