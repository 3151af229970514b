"""Expressions in a model's quantities, evaluated at many points with one derivation."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sympy import Expr, Float, Rational, Symbol, oo

from derive.api.catalogue import model_path
from derive.api.evaluating import as_number
from derive.api.loaded import LoadedModel
from derive.core.calculus import free_symbols
from derive.core.domains import REAL
from derive.core.errors import InputError
from derive.core.forms import ClosedForm, Form, Solution
from derive.core.model_file import ModelFile
from derive.core.reading import read_expression, read_value, spell
from derive.numeric.values import Value, value_at

MAX_REMEMBERED = 1000
_WITH_ASSIGNMENTS = re.compile(r"([^\W\d][\w.]*)\s*\[([^][]*)\]")


@dataclass(frozen=True)
class Term:
    """A quantity with assignments of its own, as in `alpha_c[m_o=0]`, or of another model: `[model=…]`."""

    quantity: str
    assignments: tuple[tuple[str, Expr], ...] = ()
    file: ModelFile | None = field(default=None, hash=False)


@dataclass(frozen=True)
class Formula:
    """An expression in assigned names, and in symbols that stand for terms."""

    text: str
    expression: Expr
    terms: tuple[tuple[Symbol, Term], ...]

    @property
    def names(self) -> set[str]:
        """The names that the text itself uses."""
        values = [value for _, term in self.terms for _, value in term.assignments]
        return {symbol.name for symbol in free_symbols(self.expression, *values)}


def read_formula(model: LoadedModel, text: str, assigned: Collection[str]) -> Formula:
    """A name that is both assigned and a quantity stands for its assigned value."""
    terms: dict[Symbol, Term] = {}

    def placeholder(match: re.Match[str]) -> str:
        pairs = [item.partition("=") for item in re.split(r",(?=\s*\w+\s*=)", match[2])]
        if not all(name.strip() and equals for name, equals, _ in pairs):
            raise InputError(f'cannot read "{match[0]}". Write QUANTITY[NAME=VALUE, …].')
        texts = {spell(name).strip(): value.strip() for name, _, value in pairs}
        file = ModelFile.read(model_path(texts.pop("model"))) if "model" in texts else None
        owner = LoadedModel(file) if file else model
        local = tuple((name, read_value(value, name)) for name, value in texts.items())
        symbol = Symbol(f"{match[1]}.case{len(terms)}")
        terms[symbol] = Term(owner.quantity(match[1]).name, local, file)
        return symbol.name

    expression = read_expression(_WITH_ASSIGNMENTS.sub(placeholder, text), "quantity")
    for symbol in free_symbols(expression):
        if symbol in terms or symbol.name in assigned:
            continue
        if symbol.name in model.quantities or symbol not in model.family.domains:
            terms[symbol] = Term(model.quantity(symbol.name).name)
    return Formula(text, expression, tuple(terms.items()))


class Evaluator:
    """Values under fixed assignments, at points that give the other parameters."""

    def __init__(self, model: LoadedModel, fixed: Mapping[str, Expr]) -> None:
        self.model, self.fixed = model, fixed
        self.forms: dict[object, Form] = {}
        self.solved: dict[object, Solution | None] = {}
        self.others: dict[Term, Evaluator] = {}

    def of(self, term: Term) -> "Evaluator":
        """That of the term's own model."""
        if term.file and term not in self.others:
            self.others[term] = Evaluator(LoadedModel(term.file), self.fixed)
        return self.others.get(term, self)

    def given(self, values: Mapping[str, Expr]) -> dict[Symbol, Expr]:
        """Read by the model, without the names that only formulas use."""
        used = {s.name for name, value in values.items() for s in free_symbols(value) if s.name != name}
        known = used | self.model.parameters.keys()
        return self.model.read_assignments({name: value for name, value in values.items() if name in known})

    def form(self, term: Term, point: Mapping[str, Expr]) -> Form:
        """One form serves all points, but for those values at which a problem may change its nature."""
        symbolic = self.model.domains()
        special = {
            name: value
            for name, value in point.items()
            if value in (0, oo, -oo) or value not in symbolic.get(Symbol(name), REAL)
        }
        key = (term, tuple(point), tuple(special.items()))
        if key not in self.forms:
            values = {**self.fixed, **{name: Symbol(name) for name in point}, **special}
            given = self.given(values | dict(term.assignments))
            self.forms[key] = self.model.form(term.quantity, given, numbers=False)
        return self.forms[key]

    def term(self, term: Term, point: Mapping[str, Expr], before: Sequence[Mapping[str, Expr]] = ()) -> Value:
        """The search starts from the first of the points `before` that this process has solved."""
        given = self.given({**self.fixed, **point, **dict(term.assignments)})
        form = self.form(term, point)
        near = next(filter(None, (self.solved.get((term, *each.values())) for each in before)), None)
        value = value_at(form, self.model.numbers_for(form, given), near=near)
        self.solved[term, *point.values()] = value.solution
        if len(self.solved) > MAX_REMEMBERED:
            del self.solved[next(iter(self.solved))]
        return value

    def formula(self, formula: Formula, point: Mapping[str, Expr], values: Mapping[Term, Value]) -> float:
        """The formula, from the values of its terms."""
        terms = {symbol: values[term] for symbol, term in formula.terms}
        if formula.expression in terms:
            return float(as_number(formula.text, terms[formula.expression], None))
        known = {Symbol(name): value for name, value in {**self.fixed, **point}.items()}
        known |= self.given({**self.fixed, **point})
        known |= {symbol: Rational(Float(value.number, 25)) for symbol, value in terms.items()}
        form = ClosedForm(formula.expression)
        return float(as_number(formula.text, value_at(form, self.model.numbers_for(form, known)), None))
