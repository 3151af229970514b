"""`% derive:` comments: what an equation is about, in the words of the command line."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from derive.core.errors import suggestion
from derive.verify.latex.tokens import Token, Unreadable

_OPTIONS = ("--limit", "--assume", "--model", "--mean", "--terms")
_SKIP = "skip"


@dataclass(frozen=True)
class Directive:
    #: Quantities, and groups of them such as `convergence`.
    names: tuple[str, ...] = ()
    assignments: Mapping[str, object] = field(default_factory=dict)
    limits: Mapping[str, object] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    #: Variables that are ±1, with their means, for averages such as ⟨…⟩_ζ.
    means: Mapping[str, str] = field(default_factory=dict)
    model: str | None = None
    skip: bool = False

    def __str__(self) -> str:
        values = [f"{name}={value}" for name, value in self.assignments.items()]
        limits = [f"{name} -> {point}" for name, point in self.limits.items()]
        return ", ".join([*values, *limits, *self.assumptions])

    def then(self, later: "Directive") -> "Directive":
        """Both together. The later one wins, and its limits replace all earlier ones."""
        return Directive(
            later.names + self.names,
            {**self.assignments, **later.assignments},
            later.limits or self.limits,
            self.assumptions + later.assumptions,
            {**self.means, **later.means},
            later.model or self.model,
            self.skip or later.skip,
        )


def read_directive(comment: Token) -> Directive:
    try:
        words = iter(shlex.split(comment.text.partition(":")[2].partition("%")[0]))
    except ValueError:
        raise Unreadable(comment, "a quotation mark is never closed") from None
    options: dict[str, list[str]] = {option: [] for option in ("", *_OPTIONS)}
    for word in words:
        option, joined, value = word.partition("=") if word.startswith("-") else ("", "=", word)
        if option not in options:
            raise Unreadable(comment, f"{option} is no option. {suggestion(option, _OPTIONS)}")
        if not (value := value if joined else next(words, "")):
            raise Unreadable(comment, f"{option or 'an empty word'} has no value")
        options[option].append(value)
    names = [word for word in options[""] if "=" not in word]
    return Directive(
        tuple(name for name in names if name != _SKIP),
        _pairs((word for word in options[""] if "=" in word), comment),
        _pairs(options["--limit"], comment),
        tuple(options["--assume"]),
        _pairs(options["--mean"], comment),
        next(reversed(options["--model"]), None),
        _SKIP in names,
    )


def _pairs(words: Iterable[str], comment: Token) -> dict[str, str]:
    pairs = {}
    for word in words:
        name, _, value = word.partition("=")
        if not name or not value:
            raise Unreadable(
                comment, f"write NAME=VALUE in place of {word!r}, with no spaces around the sign"
            )
        pairs[name] = value
    return pairs
