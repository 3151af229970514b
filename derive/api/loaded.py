"""What every verb starts from: a model, the user's assignments, and the form of a quantity under them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from sympy import Expr, Symbol, oo

from derive.api.families import family_of
from derive.core.assignments import Assignments
from derive.core.calculus import free_symbols
from derive.core.domains import Domains
from derive.core.errors import DeriveError, InputError, NoSolution, suggestion
from derive.core.family import Quantity
from derive.core.forms import Form, Given, IndexedArray
from derive.core.model_file import ModelFile
from derive.core.reading import read_value, spell
from derive.numeric.assigning import assign, compose, parameters_of


class LoadedModel:
    def __init__(self, file: ModelFile) -> None:
        self.name = file.name
        self.family = family_of(file)

    def __repr__(self) -> str:
        return f"<derive model {self.name!r}>"

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        return {quantity.name: quantity for quantity in self.family.quantities()}

    @property
    def parameters(self) -> dict[str, str]:
        """Every name that may be assigned, with its domain in words."""
        return {symbol.name: str(domain) for symbol, domain in self.family.domains.items()}

    def quantity(self, name: str) -> Quantity:
        name = spell(name)
        if name not in self.quantities:
            hint = suggestion(name, self.quantities, f"`derive list {self.name}` names them all.")
            raise InputError(f"{self.name} has no quantity {name!r}. {hint}")
        return self.quantities[name]

    def domains(self, assume: str | Iterable[str] = ()) -> Domains:
        """What is known of the parameters that stay symbols."""
        return self.family.domains.symbolic().assuming(assume)

    def read_assignments(self, assignments: Mapping[str, object]) -> Assignments:
        """Assignments, substituted into each other and checked against the domains.

        A name is a parameter, or is introduced by another assignment: `T=T0/K T0=2`.
        """
        stated = {Symbol(spell(name)): read_value(value, name) for name, value in assignments.items()}
        introduced = free_symbols(*(value for symbol, value in stated.items() if value != symbol))
        for symbol in stated:
            if symbol not in self.family.domains and symbol not in introduced:
                hint = suggestion(symbol.name, self.parameters)
                raise InputError(f"{self.name} has no parameter {symbol.name!r}. {hint}")
        given = Assignments(stated)
        for symbol, value in given.items():
            if value.is_number and symbol in self.family.domains:
                self.family.domains.require(symbol, value)
        return given

    def form(self, name: str, given: Given, numbers: bool = True) -> Form:
        """The quantity under `given`. Assignments of ±oo that the family did not use are left to the verb.

        With `numbers=False` numbers are left to the verb too, so that one compiled form serves all values.
        """
        quantity = self.quantity(name)
        stated = given.stated if isinstance(given, Assignments) else given
        given = Assignments(
            {symbol: value for symbol, value in stated.items() if symbol not in quantity.varies}
        )
        applied = {
            symbol: value
            for symbol, value in given.items()
            if value not in (oo, -oo) and (numbers or not value.is_number)
        }
        form = assign(quantity.derive(given), applied)
        for symbol in parameters_of(form):
            if "." in symbol.name or (symbol.name in self.quantities and symbol not in self.family.domains):
                rest = {other: value for other, value in stated.items() if not value.has(symbol)}
                form = compose(form, symbol, self.form(symbol.name, rest, numbers))
        return form

    def numbers_for(self, form: Form, given: Given) -> dict[Symbol, Expr]:
        """An exact number for each parameter of the form, from `given` or the family's defaults."""
        if isinstance(form, IndexedArray):
            raise InputError(
                "it is an array over hidden units. See `reduced`, `derive show` or `derive generate`."
            )
        known = {**self.family.defaults, **given}
        needed = parameters_of(form)
        if missing := [symbol.name for symbol in needed if not known.get(symbol, symbol).is_number]:
            raise InputError(
                f"no value for {', '.join(missing)}. Add {' '.join(f'{name}=…' for name in missing)}."
            )
        return {symbol: known[symbol] for symbol in needed}


@contextmanager
def about(name: str) -> Iterator[None]:
    """Starts the message of any error with the quantity that it is about."""
    try:
        yield
    except DeriveError as error:
        raise type(error)(f"{name}: {error}") from None
    except (ArithmeticError, ValueError) as error:
        raise NoSolution(f"{name}: the arithmetic failed ({error}).") from error
