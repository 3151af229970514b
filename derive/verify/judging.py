"""The finding on one link a = b, under each reading that the author may have meant."""

from dataclasses import replace

from codegen.library import Unsupported
from derive.core.errors import DeriveError, InputError
from derive.core.forms import ClosedForm, IndexedArray
from derive.verify.asymptotic import is_expansion, judge_expansion
from derive.verify.claims import Claim, read_claim
from derive.verify.exact import has_kinks, judge_exact
from derive.verify.latex.syntax import Sum
from derive.verify.latex.tokens import Unreadable
from derive.verify.names import head_name
from derive.verify.table import Table, Use
from derive.verify.verdicts import Finding

#: Quantities that a finding names. Definitions may bring in many more.
MAX_NAMED = 3


def judge(left: Sum, right: Sum, table: Table, branch: int, approximate: bool) -> Finding:
    """Where no comment says which λ₁ is meant, a formula that fails for one is tried on the others."""
    finding = _judge(left, right, table, branch, approximate)
    name = head_name(left)
    if finding.verdict != "refuted" or name is None or table.directive.names:
        return finding
    use = table.look_up(name)
    rivals = table.notation.rivals(name, use.quantity) if isinstance(use, Use) else []
    is_number = not (finding.counterexample and finding.counterexample.claimed.strip("0."))
    readings = [finding]
    for rival in [] if is_number else filter(lambda each: _has_formula(each, table), rivals):
        other = _judge(left, right, replace(table, bound={**table.bound, name: rival}), branch, approximate)
        if not other.failed:
            return other.noting(f"it does not hold for {finding.quantities[0]}, which is written alike")
        readings += [other] * (other.verdict == "refuted")
    best = min(readings, key=_implausibility)
    return best.noting("a comment can name another quantity of this symbol" * bool(rivals and not best.slips))


def _implausibility(refutation: Finding) -> tuple[bool, int]:
    """The quantity that was meant is one slip away, or at least shares its variables with the formula."""
    return not refutation.slips, len(refutation.counterexample.point) if refutation.counterexample else 0


def _has_formula(quantity: str, table: Table) -> bool:
    """Solved quantities are too slow to try on a guess."""
    try:
        return isinstance(table.form(Use(quantity), {}), ClosedForm | IndexedArray)
    except DeriveError:
        return False


def _judge(left: Sum, right: Sum, table: Table, branch: int, approximate: bool) -> Finding:
    claim: Claim | None = None
    try:
        claim = _read(left, right, table, branch, approximate)
        finding = _judge_claim(claim)
        if finding.verdict == "refuted" and approximate and not (is_expansion(claim) or claim.notes.rounded):
            finding = Finding("undecided", "it is not exact. Name its limit, as in `% derive: --limit T=0`")
    except Unreadable as fault:
        return Finding.unreadable(fault)
    except (DeriveError, Unsupported, ArithmeticError) as error:
        finding = Finding("undecided", str(error).rstrip(".") or "it divides by zero")
    return finding if claim is None else _described(finding, claim)


def _read(left: Sum, right: Sum, table: Table, branch: int, approximate: bool) -> Claim:
    """Where the load cannot be solved for, it is a parameter, and the order parameters are solved for."""
    try:
        return read_claim(left, right, table, branch, approximate)
    except InputError:
        bound = {name: each for name, each in table.bound.items() if not table.notation.parameter(name)}
        if bound == table.bound:
            raise
        return read_claim(left, right, replace(table, bound=bound), branch, approximate)


def _compare(claim: Claim) -> Finding:
    return judge_expansion(claim) if is_expansion(claim) else judge_exact(claim)


def _judge_claim(claim: Claim) -> Finding:
    """A formula in order parameters may hold for all their values, or only at the saddle point."""
    if claim.at_solution is None:
        return _compare(claim)
    try:
        held = _compare(claim)
    except DeriveError:
        held = None
    # Between order parameters alone it is a saddle-point equation, which generic values cannot refute.
    refutation = held if claim.forms else None
    # One slip from an identity, it was meant as one. And a step may hide the fault at all saddle points.
    if held and (not held.failed or refutation and (held.slips or has_kinks(claim.left, claim.right))):
        return held
    try:
        solved = _compare(claim.at_solution())
    except DeriveError:
        if refutation is None:
            raise
        return refutation
    return refutation if refutation and solved.failed else solved.noting("at the saddle point")


def _described(finding: Finding, claim: Claim) -> Finding:
    """With the quantities that it is about, and all that was taken for granted."""
    about = [symbol for symbol in claim.forms if claim.left.has(symbol)] or claim.forms
    quantities = tuple(dict.fromkeys(claim.notes.uses[symbol].quantity for symbol in about))
    taken = [f"{name}={value}" for name, value in claim.defaults.items()]
    if finding.failed:
        rivalled = dict.fromkeys(claim.notes.choices)
        taken += [f"the {each.name.symbol} of line {each.body.token.line}" for each in rivalled]
    elif positive := [str(each) for each in claim.parameters if each not in claim.setting.domains]:
        taken += [f"{', '.join(positive)} > 0"] * (not claim.forms)
    reason = finding.reason or "an identity" * (not claim.forms)
    described = replace(finding, quantities=quantities[:MAX_NAMED], reason=reason)
    return described.noting(f"with {', '.join(taken)}" * bool(taken))
