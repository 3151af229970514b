"""Which links of a chain a = b = c are claims, and the finding on each."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from sympy import Expr, erf

from derive.core.calculus import free_symbols, nodes
from derive.core.errors import DeriveError
from derive.core.special import GaussianIntegral, H, Orthant
from derive.verify.asymptotic import is_expansion, judge_expansion
from derive.verify.claims import Claim, closed, read_claim
from derive.verify.exact import judge_exact
from derive.verify.functions import restates
from derive.verify.latex.syntax import Chain, Sum
from derive.verify.latex.tokens import Unreadable
from derive.verify.latex.vocabulary import APPROXIMATE
from derive.verify.meaning import Reader
from derive.verify.names import head_of, name_of
from derive.verify.scope import Notes, NotScalar, OverExamples, Scope
from derive.verify.table import Table
from derive.verify.verdicts import FAILURES, Finding

#: Quantities that a finding names. Definitions may bring in many more.
MAX_NAMED = 3
NO_CLAIM = Finding("unchecked", "it makes no claim about the model")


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


def judge_statement(chain: Chain, table: Table, directed: bool) -> list[Finding]:
    """`directed` says that a comment stands at this very equation, and so vouches that it makes a claim."""
    findings = [
        finding for members in _equalities(chain, table) for finding in _judge_chain(members, table, directed)
    ]
    if not findings and chain.relations and _read(chain.members[0], False, table).notes.names_quantity:
        return [Finding("unchecked", f"{chain.relations[0].text} is no relation that is checked")]
    return findings or [NO_CLAIM]


def _equalities(chain: Chain, table: Table) -> Iterator[list[_Member]]:
    """The runs of members that = and ≈ join."""
    run = [_read(chain.members[0], False, table)]
    for relation, member in zip(chain.relations, chain.members[1:], strict=True):
        if relation.text == "=" or relation.text in APPROXIMATE:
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


def _judge_chain(members: list[_Member], table: Table, directed: bool) -> list[Finding]:
    first, *others = members
    if not others:
        return []
    if first.notes.names_quantity and first.value is not None or directed and first.fault and table.bound:
        return _against(first, others, table, directed)
    if _is_defined(first.syntax, table):
        links = _judge_chain(others, table, False) or _among_parameters(others, table)
        return links or [Finding("unchecked", "a definition")]
    if directed and any(member.notes.uses for member in members):
        return _against(first, others, table, directed)
    for member in others:
        if head_of(member.syntax) and member.notes.names_quantity:
            return _against(member, [each for each in members if each is not member], table, directed)
    pairs = zip(members, others, strict=False)
    return [
        each for pair in pairs if _is_identity(*pair, table, directed) for each in _judge_link(*pair, table)
    ]


def _against(anchor: _Member, others: list[_Member], table: Table, directed: bool) -> list[Finding]:
    """Each member is compared with the quantity, so that one wrong line does not condemn the next."""
    findings = []
    for member in others:
        fault = anchor.fault or member.fault
        if isinstance(fault, OverExamples) and (not directed or len(others) > 1 and not anchor.fault):
            findings.append(Finding("unchecked", f"a definition: {fault.cause}"))
        elif fault:
            findings.append(Finding.unreadable(fault))
        elif anchor.value != member.value:
            findings += _judge_link(anchor, member, table)
    return findings


def _among_parameters(members: list[_Member], table: Table) -> list[Finding]:
    """In χ = a = b the second link is a claim, if both are formulas in the same parameters."""
    return [
        finding
        for left, right in zip(members, members[1:], strict=False)
        if not (left.fault or right.fault or left.notes.unknown or right.notes.unknown or right.approximate)
        and free_symbols(left.value) == free_symbols(right.value) != ()
        for finding in _judge_link(left, right, table)
    ]


def _is_identity(left: _Member, right: _Member, table: Table, directed: bool) -> bool:
    """A Gaussian integral and its value, as opposed to an equation that its symbols must satisfy."""
    if left.fault or right.fault or left.notes.has_calls or right.notes.has_calls:
        return False
    on_left = left.holds(GaussianIntegral, H, Orthant, erf)
    if not on_left and not right.holds(GaussianIntegral):
        return False
    if directed and not table.bound:
        return True
    first, second = (
        {*free_symbols(each.value)} - {*each.notes.rounded, *each.notes.orders} for each in (left, right)
    )
    if right.approximate and not right.notes.rounded or not left.holds(GaussianIntegral) and first != second:
        return False
    return second <= first and (bool(second) or not free_symbols(closed(left.value, table.setting.domains)))


def _judge_link(left: _Member, right: _Member, table: Table) -> list[Finding]:
    """λ_{1,2} = a ± b makes two claims. With one quantity on the left, either sign will do."""
    approximate = left.approximate or right.approximate
    branches = (0, 1) if left.notes.has_branches or right.notes.has_branches else (0,)
    findings = [_judge(left.syntax, right.syntax, table, branch, approximate) for branch in branches]
    holding = [finding for finding in findings if finding.verdict not in FAILURES]
    return findings if left.notes.has_branches else (holding or findings)[:1]


def _judge(left: Sum, right: Sum, table: Table, branch: int, approximate: bool) -> Finding:
    claim: Claim | None = None
    try:
        claim = read_claim(left, right, table, branch, approximate)
        finding = _judge_claim(claim)
        if finding.verdict == "refuted" and approximate and not (is_expansion(claim) or claim.notes.rounded):
            finding = Finding("undecided", "it is not exact. Name its limit, as in `% derive: --limit T=0`")
    except Unreadable as fault:
        return Finding.unreadable(fault)
    except DeriveError as error:
        finding = Finding("undecided", str(error).rstrip("."))
    if claim is None:
        return finding
    about = [symbol for symbol in claim.forms if claim.left.has(symbol)]
    choices = dict.fromkeys(claim.notes.choices if finding.verdict in FAILURES else ())
    taken = ", ".join(
        [f"{name}={value}" for name, value in claim.defaults.items()]
        + [f"the {each.name.symbol} of line {each.body.token.line}" for each in choices]
    )
    return replace(
        finding,
        quantities=tuple(dict.fromkeys(claim.notes.uses[symbol].quantity for symbol in about or claim.forms))[:MAX_NAMED],
        reason="; ".join(
            filter(
                None, (finding.reason or "a Gaussian identity" * (not claim.forms), taken and f"with {taken}")
            )
        ),
    )


def _judge_claim(claim: Claim) -> Finding:
    """A formula in order parameters may hold for all their values, or only at the saddle point."""
    try:
        finding = judge_expansion(claim) if is_expansion(claim) else judge_exact(claim)
    except DeriveError:
        if claim.at_solution is None:
            raise
        return _judge_claim(claim.at_solution())
    if finding.verdict in FAILURES and claim.at_solution:
        with suppress(DeriveError):
            if (second := _judge_claim(claim.at_solution())).verdict not in FAILURES:
                return replace(second, reason=f"at the saddle point, {second.reason}")
    return finding


def _is_defined(side: Sum, table: Table) -> bool:
    head = head_of(side)
    name = name_of(head[0]) if head else None
    entry = table.look_up(name) if name else None
    return isinstance(entry, tuple) and not restates(entry[0])
