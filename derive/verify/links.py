"""Which links of a chain a = b = c are claims."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from sympy import Expr, Function, Symbol, erf

from derive.core.algebra import is_zero
from derive.core.calculus import differentiate, free_symbols, nodes
from derive.core.errors import DeriveError
from derive.core.special import GaussianIntegral, H, Orthant
from derive.verify.claims import closed
from derive.verify.functions import restates
from derive.verify.judging import judge
from derive.verify.latex.syntax import Chain, Sum
from derive.verify.latex.tokens import Unreadable
from derive.verify.latex.vocabulary import APPROXIMATE
from derive.verify.meaning import Reader
from derive.verify.names import head_name
from derive.verify.scope import Defining, Notes, NotScalar, Scope
from derive.verify.table import Table
from derive.verify.verdicts import Finding

MAX_LINKS = 100
NO_CLAIM = Finding("unchecked", "it makes no claim about the model")
_EQUALITIES = {"=", *APPROXIMATE}


@dataclass(frozen=True)
class _Member:
    syntax: Sum
    #: Whether ≈ stands anywhere between the start of the chain and this member.
    approximate: bool
    value: Expr | None
    notes: Notes
    fault: NotScalar | None = None

    def holds(self, *kinds: type) -> bool:
        return self.value is not None and any(isinstance(node, kinds) for node in nodes(self.value))

    @property
    def symbols(self) -> set[Symbol]:
        return {*free_symbols(self.value)} - {*self.notes.rounded, *self.notes.orders}

    @property
    def is_known(self) -> bool:
        return not (self.fault or self.notes.unknown)


def judge_statement(chain: Chain, table: Table) -> list[Finding]:
    if len(chain.relations) > MAX_LINKS:
        raise Unreadable(chain.relations[MAX_LINKS], f"the chain is past the limit of {MAX_LINKS} relations")
    findings = [finding for members in _equalities(chain, table) for finding in _judge_chain(members, table)]
    others = [relation.text for relation in chain.relations if relation.text not in _EQUALITIES]
    if not findings and others and _read(chain.members[0], False, table).notes.names_quantity:
        return [Finding("unchecked", f"{others[0]} is no relation that is checked")]
    return findings or [NO_CLAIM]


def _equalities(chain: Chain, table: Table) -> Iterator[list[_Member]]:
    """The runs of members that = and ≈ join."""
    run = [_read(chain.members[0], False, table)]
    for relation, member in zip(chain.relations, chain.members[1:], strict=True):
        if relation.text in _EQUALITIES:
            run.append(_read(member, run[-1].approximate or relation.text != "=", table))
        else:
            yield run
            run = [_read(member, False, table)]
    yield run


def _read(member: Sum, approximate: bool, table: Table) -> _Member:
    reader = Reader(table)
    try:
        return _Member(member, approximate, reader.sum(member, Scope()), reader.notes)
    except NotScalar as fault:
        return _Member(member, approximate, None, reader.notes, fault)


def _judge_chain(members: list[_Member], table: Table) -> list[Finding]:
    first, *others = members
    if not others:
        return []
    if first.notes.names_quantity and not first.fault or table.directed and first.fault and table.bound:
        return _against(first, others, table)
    if definition := _definition(first.syntax, table):
        return _judge_chain(others, table) or _among_parameters(others, table) or [definition]
    if table.directed and any(member.notes.uses for member in members):
        return _against(first, others, table)
    for member in others:
        if member.notes.names_quantity and (head_name(member.syntax) or member.is_known and first.is_known):
            return _against(member, [each for each in members if each is not member], table)
    return [finding for pair in pairwise(members) for finding in _as_identity(*pair, table)]


def _against(anchor: _Member, others: list[_Member], table: Table) -> list[Finding]:
    """Each member is compared with the quantity, so that one wrong line does not condemn the next."""
    findings = []
    for member in others:
        fault = anchor.fault or member.fault
        if isinstance(fault, Defining) and (not table.directed or len(others) > 1 and not anchor.fault):
            findings.append(Finding("unchecked", f"a definition: {fault.cause}"))
        elif fault:
            findings.append(Finding.unreadable(fault))
        elif member.value == 0 and _is_rate(anchor.syntax) and not (table.directed or table.given):
            findings.append(Finding("unchecked", "the condition for a fixed point"))
        elif anchor.value != member.value:
            findings += _judge_link(anchor, member, table)
    return findings


def _among_parameters(members: list[_Member], table: Table) -> list[Finding]:
    """In χ = a = b the second link is a claim, if both are formulas in the same parameters."""
    return [
        finding
        for left, right in pairwise(members)
        if left.is_known and right.is_known and not right.approximate
        if free_symbols(left.value) == free_symbols(right.value) != ()
        for finding in _judge_link(left, right, table)
    ]


def _as_identity(left: _Member, right: _Member, table: Table) -> list[Finding]:
    """A Gaussian integral and its value, as opposed to an equation that its symbols must satisfy."""
    if left.fault or right.fault or left.notes.has_calls or right.notes.has_calls:
        return []
    if not left.holds(GaussianIntegral, H, Orthant, erf) and not right.holds(GaussianIntegral):
        return []
    if table.directed and not table.bound:
        return _judge_link(left, right, table)
    if right.approximate and not right.notes.rounded:
        return [Finding("unchecked", "an approximation whose limit is not named")]
    extra = right.symbols - left.symbols if left.holds(GaussianIntegral) else right.symbols ^ left.symbols
    if (extra or not right.symbols) and (right.symbols or not _is_constant(left, table)):
        alone = f": {min(map(str, extra))} stands on one side only" if extra else ""
        return [Finding("unchecked", f"taken for an equation to solve, not an identity{alone}")]
    findings = _judge_link(left, right, table)
    if any(each.verdict == "refuted" for each in findings) and _is_self_consistency(left, right, table):
        return [Finding("unchecked", "taken for an equation to solve, not an identity")]
    return findings


def _is_constant(member: _Member, table: Table) -> bool:
    with suppress(DeriveError, ZeroDivisionError):
        value, domains = closed(member.value, table.setting.domains), table.setting.domains
        return all(is_zero(differentiate(value, symbol), domains) for symbol in member.symbols)
    return False


def _is_self_consistency(left: _Member, right: _Member, table: Table) -> bool:
    """Such as ∫Dt tanh²(√q t) = q: an integral that has no closed form, and a formula with no function."""
    integral, formula = (left, right) if left.holds(GaussianIntegral) else (right, left)
    with suppress(DeriveError):
        is_open = closed(integral.value, table.setting.domains).has(GaussianIntegral)
        return is_open and bool(formula.symbols) and not formula.holds(Function, GaussianIntegral)
    return False


def _judge_link(left: _Member, right: _Member, table: Table) -> list[Finding]:
    """λ_{1,2} = a ± b makes two claims. With one quantity on the left, either sign will do."""
    approximate = left.approximate or right.approximate
    branches = (0, 1) if left.notes.has_branches or right.notes.has_branches else (0,)
    findings = [judge(left.syntax, right.syntax, table, branch, approximate) for branch in branches]
    holding = [finding for finding in findings if not finding.failed]
    return findings if left.notes.has_branches else (holding or findings)[:1]


def _is_rate(side: Sum) -> bool:
    name = head_name(side)
    return name is not None and any(spelling.derivative for spelling in name.spellings())


def _definition(side: Sum, table: Table) -> Finding | None:
    name = head_name(side)
    entry = table.look_up(name) if name else None
    if name is None or not isinstance(entry, tuple) or restates(entry[0]):
        return None
    what = "the derivative of " * bool(name.derivative) + name.symbol.name
    return Finding("unchecked", f"it defines {what}" + ", which is no quantity" * bool(table.notation.model))
