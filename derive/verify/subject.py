"""What the verifier needs of a model, and the model's symbols as an author would write them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

from sympy import Expr, Indexed, IndexedBase, Symbol

from derive.core.calculus import nodes
from derive.core.domains import Domains
from derive.core.errors import InputError, suggestion
from derive.core.family import Family, Quantity
from derive.core.forms import Form, Given, IndexedArray
from derive.verify.names import Name, name_for, name_in


class Subject(Protocol):
    """A loaded model."""

    name: str
    family: Family

    @property
    def quantities(self) -> dict[str, Quantity]: ...

    def domains(self, assume: str | Iterable[str] = ()) -> Domains: ...

    def read_assignments(self, assignments: Mapping[str, object]) -> dict[Symbol, Expr]: ...

    def form(self, name: str, given: Given, numbers: bool = True) -> Form: ...


class Notation:
    """The parameters and quantities of a model by their names on paper. No model has none."""

    def __init__(self, model: Subject | None) -> None:
        self.model = model
        self.parameters = {name_for(symbol): symbol for symbol in (model.family.domains if model else ())}
        self.fingerprint = model.family.fingerprint if model else ""
        self.defaults = model.family.defaults if model else {}
        self.quantities = model.quantities if model else {}
        self.groups = {
            name.rsplit(".", depth)[0] for name in self.quantities if "." in name for depth in (1, 2)
        }
        self._written: dict[Name, list[str]] = defaultdict(list)
        #: m_11 will do for m_11^c.
        self._shortened: dict[Name, list[str]] = defaultdict(list)
        for quantity in self.quantities.values():
            if name := name_in(quantity.latex):
                self._written[_any_indices(name)].append(quantity.name)
                if name.below and "".join(name.above).isalpha():
                    self._shortened[replace(name, above=())].append(quantity.name)

    def require(self, name: str) -> None:
        """Refuses what is neither a quantity nor a group of them."""
        if self.model is None:
            raise InputError(f"{name} needs a model. Add --model.")
        if name not in self.groups and name not in self.quantities:
            hint = suggestion(name, [*self.quantities, *self.groups], "`derive list` names them all.")
            raise InputError(f"{self.model.name} has no quantity {name!r}. {hint}")

    def parameter(self, name: Name) -> Symbol | None:
        return next((self.parameters[each] for each in name.spellings() if each in self.parameters), None)

    def is_order_parameter(self, symbol: Symbol) -> bool:
        """It is solved for, unless it is given."""
        return symbol.name in self.quantities and symbol in self.parameters.values()

    def entry(self, name: Name) -> Indexed | None:
        """Q_{ik}, if the model has such an array."""
        base = self.parameter(replace(name, below=())) if name.has_index_letters else None
        if base is None or (base, len(name.below)) not in self._arrays:
            return None
        return IndexedBase(base)[tuple(map(Symbol, name.below))]

    @cached_property
    def _arrays(self) -> set[tuple[Symbol, int]]:
        names = [name for name, quantity in self.quantities.items() if quantity.headline]
        forms = (self.model.form(name, {}) for name in names) if self.model else ()
        parts = nodes(*(form.written_out for form in forms if isinstance(form, IndexedArray)))
        return {(part.base.label, part.rank) for part in parts if isinstance(part, Indexed)}

    def candidates(self, name: Name) -> list[str]:
        return _under(name, self._written) + _under(name, self._shortened)

    def rivals(self, name: Name, taken: str) -> list[str]:
        """The other quantities that an author might write so. Q* will do for Q_0*."""
        found = self.candidates(name) + self.candidates(replace(name, below=name.below or ("0",)))
        found += self.candidates(replace(name, above=name.above or ("0",)))
        return [each for each in dict.fromkeys(found) if each != taken]

    def quantity(self, name: Name, groups: Sequence[str]) -> str | None:
        """The quantity of that name in the first of the `groups` that has one, else the first of all."""
        candidates = self.candidates(name)
        preferred = [full for group in groups for full in candidates if full.startswith(f"{group}.")]
        return next(iter(preferred + (_under(name, self._written) if any(groups) else candidates)), None)


def _under(name: Name, index: Mapping[Name, list[str]]) -> list[str]:
    return [full for spelling in name.spellings() for full in index.get(_any_indices(spelling), ())]


def _any_indices(name: Name) -> Name:
    """dQ_ik/dα is dQ_ij/dα."""
    return (
        replace(name, below=("i",) * len(name.below)) if name.derivative and name.has_index_letters else name
    )
