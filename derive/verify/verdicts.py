"""What the verifier returns: a verdict on each equation, made of a finding on each of its claims."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from sympy import Expr

from derive.render.text import to_json, to_text
from derive.verify.latex.tokens import Token, Unreadable

#: From the worst to the best. An equation gets the worst verdict of its claims.
Outcome = Literal["refuted", "unreadable", "undecided", "confirmed", "proved", "unchecked"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_FAILURES = OUTCOMES[:3]


@dataclass(frozen=True)
class Counterexample:
    """Values at which the two sides differ, or their coefficients at the first order that does."""

    point: dict[str, str]
    derived: str
    claimed: str

    def __str__(self) -> str:
        place = ", ".join(f"{name}={value}" for name, value in self.point.items())
        return f"{f'at {place}: ' * bool(place)}derived {self.derived}, claimed {self.claimed}"


@dataclass(frozen=True)
class Slip:
    """One small edit that mends the claim."""

    token: Token
    edit: str

    def __str__(self) -> str:
        return f"line {self.token.line}: {self.edit}"


@dataclass(frozen=True)
class Finding:
    verdict: Outcome
    reason: str = ""
    #: The quantities that the claim was taken to be about.
    quantities: tuple[str, ...] = ()
    #: Where reading stopped.
    token: Token | None = None
    counterexample: Counterexample | None = None
    #: What the left side is, and the first order at which an expansion differs from it.
    derived: Expr | None = None
    order: Expr | None = None
    #: Whether the counterexample compares the coefficients of that order.
    coefficient: bool = False
    #: `derived` as text in the order of its terms, if it is a series.
    series: str = ""
    slips: tuple[Slip, ...] = ()

    @classmethod
    def unreadable(cls, fault: Unreadable) -> "Finding":
        shown = fault.token.text[:60]
        return cls("unreadable", f"{fault.token.place}: `{shown}`: {fault.cause}", token=fault.token)

    @property
    def failed(self) -> bool:
        return self.verdict in _FAILURES

    def noting(self, remark: str) -> "Finding":
        return replace(self, reason="; ".join(filter(None, (self.reason, remark))))

    def lines(self) -> list[str]:
        about = ", ".join(self.quantities)
        lines = [": ".join(filter(None, (about, self.reason)))]
        if self.order is not None:
            lines.append(f"first order that differs: {to_text(self.order)}")
        if self.counterexample:
            lines.append(
                f"{'its coefficient' if self.coefficient else 'counterexample'} {self.counterexample}"
            )
        lines += [f"{'or' if n else 'likely slip,'} {slip}" for n, slip in enumerate(self.slips)]
        if self.derived is not None:
            lines += f"derived: {self.series or to_text(self.derived)}".splitlines()
        return lines

    def as_json(self) -> dict[str, Any]:
        found = {
            "verdict": self.verdict,
            "reason": self.reason,
            "quantities": list(self.quantities),
            "token": self.token
            and {"file": self.token.file, "line": self.token.line, "text": self.token.text},
            "counterexample": self.counterexample and vars(self.counterexample),
            "derived": None if self.derived is None else to_json(self.derived),
            "order": None if self.order is None else to_json(self.order),
            "slips": [
                {"file": slip.token.file, "line": slip.token.line, "edit": slip.edit} for slip in self.slips
            ],
        }
        return {key: value for key, value in found.items() if value}


@dataclass(frozen=True)
class Verdict:
    """On one equation. Its label is its `\\label`, else its `\\tag`, else its line."""

    label: str
    file: str
    line: int
    findings: tuple[Finding, ...] = field(repr=False)

    @property
    def worst(self) -> Finding:
        return min(self.findings, key=lambda finding: OUTCOMES.index(finding.verdict))

    @property
    def verdict(self) -> Outcome:
        return self.worst.verdict

    @property
    def failed(self) -> bool:
        return self.worst.failed

    def as_json(self) -> dict[str, Any]:
        """The worst finding's details stand beside the label, and all findings under "claims"."""
        claims = [finding.as_json() for finding in self.findings]
        return {
            "label": self.label,
            "file": self.file,
            "line": self.line,
            **self.worst.as_json(),
            "claims": claims,
        }

    def __str__(self) -> str:
        shown = [each for each in self.findings if each.verdict != "unchecked"] or self.findings
        several = len({each.verdict for each in shown}) > 1
        blocks = ([f"[{each.verdict}] " * several + (lines := each.lines())[0], *lines[1:]] for each in shown)
        lines = [line for block in dict.fromkeys(map(tuple, blocks)) for line in block]
        head = f"{self.verdict:<10}  {self.label}"
        if not self.failed and len(lines) == 1:
            return f"{head:<24}  {lines[0]}"
        return "\n".join(
            [
                f"{head}  ({self.file}:{self.line})" if self.failed else head,
                *(" " * 14 + line for line in lines),
            ]
        )

    __repr__ = __str__


def summary(verdicts: list[Verdict]) -> str:
    counts = Counter(each.verdict for each in verdicts)
    parts = ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if counts[outcome])
    return f"{len(verdicts)} equation{'s' * (len(verdicts) != 1)}{': ' * bool(parts)}{parts}."
