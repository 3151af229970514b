"""The auxiliary variables and functions that a document defines."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from derive.verify.latex.document import Formula
from derive.verify.latex.syntax import Bracket, Chain, Number, Sum
from derive.verify.names import Name, head_of, name_of


@dataclass(frozen=True, eq=False)
class Definition:
    name: Name
    arguments: Bracket | None
    body: Sum
    formula: Formula

    @property
    def is_special_case(self) -> bool:
        """An inline "χ = 0" is more often a remark than a definition."""
        factors = self.body.factors
        return not self.formula.displayed and len(factors) == 1 and isinstance(factors[0].base, Number)


class Definitions:
    def __init__(self) -> None:
        self._by_stem: dict[str, list[Definition]] = defaultdict(list)

    def add(self, statement: Chain, formula: Formula) -> None:
        """In a = b = …, every symbol before the first formula is defined by it, else by the last member."""
        if not statement.relations or any(relation.text != "=" for relation in statement.relations[:1]):
            return
        equalities = next(
            (n for n, each in enumerate(statement.relations) if each.text != "="), len(statement.relations)
        )
        for side in statement.members[:equalities]:
            if not (head := head_of(side)) or not (name := name_of(head[0])):
                return
            self._by_stem[name.stem].append(Definition(name, head[1], statement.members[equalities], formula))

    @property
    def bodies(self) -> list[Sum]:
        return [definition.body for definitions in self._by_stem.values() for definition in definitions]

    def named(self, name: Name) -> Iterator[tuple[Definition, dict[str, str]]]:
        """The definitions that fit, each with the values of its index letters."""
        for spelling in name.spellings():
            for definition in self._by_stem.get(spelling.stem, ()):
                if (indices := definition.name.indices_for(spelling)) is not None:
                    yield definition, indices

    def has_rivals(self, definition: Definition) -> bool:
        return any(other is not definition for other, _ in self.named(definition.name))

    def find(self, name: Name, user: Formula) -> tuple[Definition, dict[str, str]] | None:
        """The nearest in the same sentence, else the last before, else the first after."""

        def remoteness(found: tuple[Definition, dict[str, str]]) -> tuple[int, ...]:
            formula = found[0].formula
            distance = formula.opening.serial - user.opening.serial
            elsewhere = formula.sentence != user.sentence
            return (
                elsewhere and found[0].is_special_case,
                elsewhere,
                elsewhere and distance > 0,
                abs(distance),
                len(found[1]),
            )

        return min(self.named(name), key=remoteness, default=None)
