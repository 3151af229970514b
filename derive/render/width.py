"""How wide a formula is on the page, estimated from its LaTeX."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
#: Points in 10 pt Computer Modern, rounded up.
_WIDTHS = {
    **dict.fromkeys("+-", 12.3),
    **dict.fromkeys("()[],", 4.2),
    **dict.fromkeys([r"\left", r"\right", r"\biggl", r"\biggr", r"\operatorname"], 4.0),
    **dict.fromkeys([r"\mathrm", r"\text", r"\mathcal", r"\hat", r"\bar", r"\tilde", r"\dot"], 0.0),
    **{"=": 13.4, "m": 8.8, r"\,": 1.7, r"\sqrt": 10.0, r"\int": 12.0, r"\times": 12.3},
    **{r"\ln": 11.0, r"\exp": 18.0, r"\max": 20.0, r"\min": 18.0, r"\cdot": 7.3},
}
_FUNCTION = re.compile(r"\\(arc)?(sin|cos|tan)h?")
_SCRIPT_SCALE = 0.8


def width(latex: str) -> float:
    """In points, and rather too much than too little."""
    return _group(iter(_TOKEN.findall(latex)))


def _group(tokens: Iterator[str]) -> float:
    total = 0.0
    for token in tokens:
        if token == "}":
            break
        total += _item(token, tokens)
    return total


def _item(token: str, tokens: Iterator[str]) -> float:
    def argument() -> float:
        return _item(next(tokens, "."), tokens)

    if token == "{":
        return _group(tokens)
    if token == r"\frac":
        return max(argument(), argument()) + 2.4
    if token == r"\sum":  # its limits stand below and above it
        return max(16.0, *(_item(next(tokens, "."), tokens) for _ in "_^"))
    if token in ("^", "_"):
        return _SCRIPT_SCALE * argument() + 0.5
    if _FUNCTION.fullmatch(token):
        return 4.6 * len(token)
    return _WIDTHS.get(token, 5.0 if token.isdigit() else 9.0 if token.lstrip("\\")[:1].isupper() else 6.0)
