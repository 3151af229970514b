"""Remarks beside a formula that say when it holds: "for K = 2", "(T → 0)", "K ≫ 1", or η(K = 3)."""

from functools import reduce
from math import inf

from sympy import oo

from derive.verify.directives import Directive
from derive.verify.latex.syntax import Bracket, Chain, Factor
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


def together(first: Directive, second: Directive) -> Directive:
    """Limits that are remarked one after the other are taken one after the other."""
    return first.then(second).then(Directive(limits={**first.limits, **second.limits}))


def _all_of(remark: Bracket, table: Table) -> Directive | None:
    found = [condition for item in remark.items if (condition := condition_in(item, table))]
    return reduce(together, found) if found else None
