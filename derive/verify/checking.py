"""A verdict on every displayed equation of a document."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, reduce
from pathlib import Path

from derive.core.errors import InputError
from derive.verify.binding import bind
from derive.verify.conditions import arguments_of, condition_in, together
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

    @classmethod
    def of(cls, equation: Equation) -> "_Parsed":
        parsed = cls(equation, faults=[equation.fault] if equation.fault else [])
        for tokens in equation.statements:
            try:
                parsed.statements.append(parse(tokens))
            except Unreadable as fault:
                parsed.faults.append(fault)
        return parsed

    @property
    def comments(self) -> list[Token]:
        return [*self.equation.formula.directives, *self.equation.directives]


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
        for formula in self.document.formulas:
            if not formula.displayed and not any(
                token.text in ("=", r"\equiv", r"\coloneqq") for token in formula.tokens
            ):
                continue
            for parsed in map(_Parsed.of, equations_of(formula)):
                for statement in parsed.statements:
                    self.definitions.add(statement, formula)
                if formula.displayed:
                    self.equations.append(parsed)
                    for comment in parsed.comments:
                        self.under[comment] += parsed.statements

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
            directed = any(not is_default(comment) for comment in parsed.comments)
            for statement, condition in _with_conditions(parsed.statements, table):
                try:
                    own = (
                        table
                        if condition == Directive()
                        else replace(table, directive=table.directive.then(condition))
                    )
                    findings += judge_statement(statement, own, directed)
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
        table = Table(notation, self.definitions, parsed.equation.formula, directive, bound)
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


def _with_conditions(statements: list[Chain], table: Table) -> Iterator[tuple[Chain, Directive]]:
    """Conditions hold for the statements since the last conditions, or for all if they stand first."""
    leading = Directive()
    groups: list[tuple[list[Chain], Directive]] = []
    for statement in statements:
        condition = condition_in(statement, table)
        if condition and not groups:
            leading = together(leading, condition)
        elif condition:
            groups[-1] = groups[-1][0], together(groups[-1][1], condition)
        elif groups and groups[-1][1] == Directive():
            groups[-1][0].append(statement)
        else:
            groups.append(([statement], Directive()))
    for members, condition in groups:
        for statement in members:
            yield statement, reduce(together, (leading, condition, arguments_of(statement, table)))
