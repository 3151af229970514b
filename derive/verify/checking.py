"""A verdict on every displayed equation of a document."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, reduce
from pathlib import Path

from derive.core.errors import InputError
from derive.verify.binding import bind, with_average_as_symbol
from derive.verify.conditions import premise_of, with_conditions
from derive.verify.definitions import Definitions
from derive.verify.directives import Directive, read_directive
from derive.verify.latex.document import is_default, read_document
from derive.verify.latex.statements import Equation, equations_of
from derive.verify.latex.syntax import Chain, factors_in, parse
from derive.verify.latex.tokens import Token, Unreadable
from derive.verify.links import NO_CLAIM, judge_statement
from derive.verify.names import Name, name_of
from derive.verify.subject import Notation, Subject
from derive.verify.table import Table
from derive.verify.verdicts import Finding, Verdict


@dataclass
class _Parsed:
    equation: Equation
    statements: list[Chain] = field(default_factory=list)
    faults: list[Unreadable] = field(default_factory=list)
    #: The inline statements that its sentence sets out from.
    premises: Sequence[Chain] = ()

    @classmethod
    def of(cls, equation: Equation) -> "_Parsed":
        parsed = cls(equation, faults=[equation.fault] if equation.fault else [])
        for tokens in equation.statements:
            try:
                chain = parse(tokens)
                parsed.statements.append(with_average_as_symbol(chain) if parsed.names_quantity else chain)
            except Unreadable as fault:
                parsed.faults.append(fault)
        return parsed

    @property
    def comments(self) -> list[Token]:
        return [*self.equation.formula.directives, *self.equation.directives]

    @property
    def names_quantity(self) -> bool:
        return any(read_directive(comment).names for comment in self.comments if not is_default(comment))


class Checker:
    """`load` gives the model that a comment's --model names, and `start` is in force before any comment."""

    def __init__(
        self, text: str, path: Path, model: Subject | None, load: Callable[[str], Subject], start: Directive
    ) -> None:
        self.path, self.start = path, start
        self.notation = cache(lambda name: Notation(model if name is None else load(name)))
        self.document = read_document(text, path)
        self.definitions = Definitions()
        self.equations: list[_Parsed] = []
        self.under: dict[Token, list[Chain]] = defaultdict(list)
        premises: dict[int, list[Chain]] = defaultdict(list)
        for formula in self.document.formulas:
            for parsed in map(_Parsed.of, equations_of(formula)):
                for statement in parsed.statements:
                    self.definitions.add(statement, formula)
                if formula.is_premise:
                    premises[formula.sentence] += parsed.statements
                if formula.displayed:
                    parsed.premises = tuple(premises[formula.sentence])
                    self.equations.append(parsed)
                    for comment in parsed.comments:
                        self.under[comment] += parsed.statements
        if model and self.equations:
            # A fault in what the caller assigns or assumes is bad input, not a fault of the document.
            table = Table(self.notation(None), self.definitions, self.equations[0].equation.formula, start)
            table.require_written(self._written)

    def verdicts(self) -> Iterator[Verdict]:
        for parsed in self.equations:
            equation = parsed.equation
            yield self._verdict(equation.label or equation.tag, equation.start, self._findings(parsed))
        for fault in self.document.faults:
            yield self._verdict(None, fault.token, [Finding.unreadable(fault)])

    def _verdict(self, label: str | None, start: Token, findings: list[Finding]) -> Verdict:
        line = str(start.line) if start.file == str(self.path) else f"{Path(start.file).name}:{start.line}"
        return Verdict(label or line, start.file, start.line, tuple(findings or [NO_CLAIM]))

    def _findings(self, parsed: _Parsed) -> list[Finding]:
        try:
            table = self._table(parsed)
            if table is None:
                return [Finding("unchecked", "its comment says to skip it")]
            findings = [Finding.unreadable(fault) for fault in parsed.faults]
            for statement, condition in with_conditions(parsed.statements, table):
                try:
                    findings += _judge(statement, table.under(condition), parsed.premises)
                except Unreadable as fault:
                    findings.append(Finding.unreadable(fault))
        except Unreadable as fault:
            return [Finding.unreadable(fault)]
        except InputError as error:
            place = (parsed.comments or [parsed.equation.start])[-1]
            return [Finding.unreadable(Unreadable(place, str(error).rstrip(".")))]
        return findings

    def _table(self, parsed: _Parsed) -> Table | None:
        directives = {comment: read_directive(comment) for comment in parsed.comments}
        directive = reduce(Directive.then, directives.values(), self.start)
        if directive.skip:
            return None
        notation = self.notation(directive.model)
        for name in directive.names:
            notation.require(name)
        bound: dict[Name, str] = {}
        for comment, own in directives.items():
            if not is_default(comment):
                bound |= bind(replace(own, assignments=directive.assignments), self.under[comment], notation)
                if not parsed.faults and (lost := set(own.names) - notation.groups - set(bound.values())):
                    raise Unreadable(comment, f"no symbol on a left side is free to stand for {min(lost)}")
        directed = not all(map(is_default, directives))
        table = Table(notation, self.definitions, parsed.equation.formula, directive, bound, directed)
        if not parsed.faults:
            table.require_written(self._written)
        return table

    @cached_property
    def _written(self) -> set[Name]:
        """Every name in a display or a definition."""
        sides = [
            member for parsed in self.equations for chain in parsed.statements for member in chain.members
        ]
        factors = (factor for side in sides + self.definitions.bodies for factor in factors_in(side))
        names = (name_of(factor, count) for factor in factors for count in (0, 1))
        return {spelling for name in names if name for spelling in name.spellings()}


def _judge(statement: Chain, table: Table, premises: Sequence[Chain]) -> list[Finding]:
    """A formula that fails as it stands is judged again under the "For T = 1" that leads up to it."""
    findings = judge_statement(statement, table)
    if table.directed or not any(finding.failed for finding in findings):
        return findings
    premise = premise_of(statement, premises, table)
    if premise == Directive():
        return findings
    narrowed = replace(table, directive=premise.then(table.directive))
    return [each.noting(f"for {premise}, as the text says") for each in judge_statement(statement, narrowed)]
