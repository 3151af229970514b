"""Remarks beside a formula that say when it holds: "for K = 2", "(T → 0)", "K ≫ 1", or η(K = 3)."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from math import inf

from sympy import oo

from derive.verify.directives import Directive
from derive.verify.latex.syntax import Bracket, Chain, Factor, factors_in
from derive.verify.latex.tokens import Unreadable
from derive.verify.meaning import Reader
from derive.verify.names import head_of, name_of
from derive.verify.scope import Scope
from derive.verify.table import Table

_BOUNDS = {"<": "<", ">": ">", r"\leq": "<=", r"\geq": ">="}


def condition_in(statement: Chain, table: Table) -> Directive | None:
    """What the statement says of the model's parameters, if that is all that it says."""
    match statement.factors:
        case (Factor(Bracket() as remark),):
            return _all_of(remark, table)
    if len(statement.members) != 2 or len(statement.members[0].factors) != 1:
        return None
    name = name_of(statement.members[0].factors[0])
    parameter = table.notation.parameter(name) if name and name not in table.bound else None
    if parameter is None:
        return None
    reader, relation = Reader(table, rounded_digits=inf), statement.relations[0].text
    try:
        value = reader.sum(statement.members[1], Scope())
    except Unreadable:
        return None
    if relation == "=" and not reader.notes.unknown and not reader.notes.uses:
        return Directive(assignments={parameter.name: value})
    if value.is_number and relation in (r"\to", r"\gg", r"\ll"):
        return Directive(limits={parameter.name: {r"\gg": oo, r"\ll": 0}.get(relation, value)})
    if value.is_number and relation in _BOUNDS:
        return Directive(assumptions=(f"{parameter} {_BOUNDS[relation]} {value}",))
    return None


def arguments_of(statement: Chain, table: Table) -> Directive:
    """The conditions among the arguments of the symbol on the left."""
    head = head_of(statement.members[0])
    return (head and head[1] and _all_of(head[1], table)) or Directive()


def premise_of(statement: Chain, remarks: Iterable[Chain], table: Table) -> Directive:
    """What the words before a display say, but for values of parameters that it still writes."""
    found = reduce(together, filter(None, (condition_in(remark, table) for remark in remarks)), Directive())
    names = (name_of(factor, 0) for member in statement.members for factor in factors_in(member))
    written = {str(table.notation.parameter(name)) for name in names if name}
    return replace(found, assignments={k: v for k, v in found.assignments.items() if k not in written})


def with_conditions(statements: list[Chain], table: Table) -> Iterator[tuple[Chain, Directive]]:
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


def together(first: Directive, second: Directive) -> Directive:
    """Limits that are remarked one after the other are taken one after the other."""
    return first.then(second).then(Directive(limits={**first.limits, **second.limits}))


def _all_of(remark: Bracket, table: Table) -> Directive | None:
    found = [condition for item in remark.items if (condition := condition_in(item, table))]
    return reduce(together, found) if found else None
