"""Users' mathematics, read by a parser that knows nothing else. No text is ever executed."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from inspect import signature
from numbers import Real
from typing import Any, NoReturn

import sympy
from sympy import Add, Expr, Heaviside, Mul, Rational, Symbol

from derive.core.errors import InputError, suggestion
from derive.core.special import H, Phi2, logH

MAX_LENGTH = 20_000
MAX_NESTING = 50
MAX_EXPONENT = 1000
MAX_DIGITS = 2000

Functions = Mapping[str, Callable[..., Expr]]


def _unary(function: Callable[..., Expr]) -> Callable[[Expr], Expr]:
    return lambda x: function(x)


_SYMPY_NAMES = "sqrt exp log sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh erf sign"
FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **{name: _unary(getattr(sympy, name)) for name in _SYMPY_NAMES.split()},
    "H": _unary(H),
    "logH": _unary(logH),
    "Phi2": lambda h, k, r: Phi2(h, k, r),
    "erfc": lambda x: 2 * H(sympy.sqrt(2) * x),
    "step": _unary(Heaviside),
    "delta": _unary(sympy.DiracDelta),
    "abs": lambda x: x * sympy.sign(x),
    "relu": lambda x: x * Heaviside(x),
    "max": lambda a, b: FUNCTIONS["relu"](a) if b == 0 else a + FUNCTIONS["relu"](b - a),
    "min": lambda a, b: -FUNCTIONS["max"](-a, -b),
    "sigmoid": lambda x: (1 + sympy.tanh(x / 2)) / 2,
    "softplus": lambda x: sympy.log(1 + sympy.exp(x)),
}
_SYNONYMS = {
    **{"arcsin": "asin", "arccos": "acos", "arctan": "atan", "ln": "log", "sgn": "sign"},
    **{"Heaviside": "step", "Theta": "step", "DiracDelta": "delta", "Abs": "abs", "Max": "max", "Min": "min"},
}
FUNCTIONS |= {synonym: FUNCTIONS[name] for synonym, name in _SYNONYMS.items()}
CONSTANTS = {"pi": sympy.pi, "oo": sympy.oo, "inf": sympy.oo}

_PASTED = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/", "∞": "oo", "√": " sqrt"}
)
_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[A-Za-z]\w*(?:\.[A-Za-z]\w*)*)|(?P<other>\*\*|[^\s]))"
)


def spell(text: str) -> str:
    """Text pasted from a paper, in ASCII: η is eta, − is minus, x² is x^(2)."""

    def greek(letter: re.Match[str]) -> str:
        words = unicodedata.name(letter[0], "_").split()
        name = words[-1].lower().replace("lamda", "lambda")
        return name.capitalize() if "CAPITAL" in words else name

    text = re.sub("[⁰¹²³⁴-⁹⁻]+", lambda power: f"^({power[0]})", text)
    return re.sub("[Α-Ωα-ω]", greek, unicodedata.normalize("NFKC", text).translate(_PASTED))


def read_expression(
    text: str,
    place: str,
    names: Collection[str] | None = None,
    functions: Functions | None = None,
    advice: str | None = None,
) -> Expr:
    """The expression in `text`. Only `names` may be free in it, if they are given.

    `functions` adds to the built-in ones, `place` starts every message, and `advice` ends
    the message about an unknown name.
    """
    parser = _Parser(text, place, names, FUNCTIONS | dict(functions or {}), advice)
    return parser.whole(parser.sum)


def read_array(text: str, place: str) -> Any:
    """Nested lists of expressions, such as "[[1, c], [c, 1]]"."""
    parser = _Parser(text, place, None, FUNCTIONS, None)
    return parser.whole(parser.array)


def read_value(value: object, place: str) -> Expr:
    """An expression from text, a Python number or SymPy. The float 0.1 means exactly 1/10."""
    if isinstance(value, Expr):
        plain = {symbol: Symbol(symbol.name) for symbol in value.atoms(Symbol)}
        return value.xreplace(plain | {number: Rational(str(number)) for number in value.atoms(sympy.Float)})
    if isinstance(value, str | Real) and not isinstance(value, bool) and str(value) != "nan":
        return read_expression(str(value), place)
    raise InputError(f"{place}: expected a number or an expression, not {value!r}.")


class _Parser:
    """Recursive descent over  sum → product → signed → power → atom."""

    def __init__(
        self, text: str, place: str, names: Collection[str] | None, functions: Functions, advice: str | None
    ) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"{place}: the expression is longer than the limit of {MAX_LENGTH} characters.")
        self.text, self.place, self.names, self.functions, self.advice = text, place, names, functions, advice
        self.tokens = [(match.lastgroup, match[0].strip()) for match in _TOKEN.finditer(spell(text))]
        self.tokens.append(("end", ""))
        self.position = self.depth = 0

    def fail(self, cause: str, advice: str = "") -> NoReturn:
        shown = " ".join(self.text.split())
        shown = shown if len(shown) <= 80 else shown[:77] + "..."
        raise InputError(f'{self.place}: {cause} in "{shown}". {advice}'.strip())

    def take(self, *texts: str) -> str | None:
        text = self.tokens[self.position][1]
        self.position += text in texts
        return text if text in texts else None

    def expect(self, expected: str) -> None:
        kind, text = self.tokens[self.position]
        if text != expected:
            before = self.tokens[self.position - 1][1]
            if kind in ("name", "number") or text == "(":
                self.fail(f"no operator before {text!r}", f"Write {before}*{text} for a product.")
            self.fail(
                f"missing {expected!r}" if kind == "end" else f"unexpected {text!r}", _HINTS.get(text, "")
            )
        self.position += 1

    def whole(self, rule: Callable[[], Any]) -> Any:
        result = rule()
        self.expect("")
        return result

    def nested(self, rule: Callable[[], Any]) -> Any:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(f"nesting deeper than the limit of {MAX_NESTING}")
        result = rule()
        self.depth -= 1
        return result

    def listed(self, rule: Callable[[], Any], closing: str) -> list[Any]:
        items = [self.nested(rule)]
        while self.take(","):
            items.append(self.nested(rule))
        self.expect(closing)
        return items

    def array(self) -> Any:
        return self.listed(self.array, "]") if self.take("[") else self.sum()

    def sum(self) -> Expr:
        terms = [self.product()]
        while operator := self.take("+", "-"):
            terms.append(self.product() if operator == "+" else -self.product())
        return self.checked(Add(*terms))

    def product(self) -> Expr:
        factors = [self.signed()]
        while operator := self.take("*", "/"):
            factors.append(self.signed() if operator == "*" else self.checked(1 / self.signed()))
        return self.checked(Mul(*factors))

    def signed(self) -> Expr:
        if operator := self.take("+", "-"):
            return self.nested(self.signed) * (1 if operator == "+" else -1)
        base = self.atom()
        if not self.take("^", "**"):
            return base
        exponent = self.nested(self.signed)
        self.limit_exponent(exponent)
        return self.checked(base**exponent)

    def atom(self) -> Expr:
        kind, text = self.tokens[self.position]
        self.position += 1
        if kind == "number":
            mantissa, _, exponent = text.lower().partition("e")
            if len(mantissa) > MAX_DIGITS or len(exponent) > 6 or abs(int(exponent or 0)) > MAX_DIGITS:
                self.fail(f"a number past the limit of {MAX_DIGITS} digits")
            return Rational(Fraction(text))
        if kind == "name":
            return self.call(text) if self.take("(") else self.name(text)
        if text != "(":
            self.fail(
                "an expression is missing" if kind == "end" else f"unexpected {text!r}", _HINTS.get(text, "")
            )
        inner = self.nested(self.sum)
        self.expect(")")
        return inner

    def name(self, name: str) -> Expr:
        if name in CONSTANTS:
            return CONSTANTS[name]
        if self.names is not None and name not in self.names:
            if name in self.functions:
                self.fail(f"{name} has no argument", f"Write {name}(x).")
            advice = "Write exp(x) for e^x." if name == "e" else suggestion(name, self.names, self.advice)
            self.fail(f"unknown name {name!r}", advice)
        return Symbol(name)

    def call(self, name: str) -> Expr:
        if name not in self.functions:
            product = f"Write {name}*(...) for a product."
            is_symbol = name in CONSTANTS or name in (self.names or ())
            self.fail(
                f"unknown function {name!r}",
                product if is_symbol else suggestion(name, self.functions, product),
            )
        arguments = self.listed(self.sum, ")")
        expected = len(signature(self.functions[name]).parameters)
        if len(arguments) != expected:
            self.fail(f"{name} takes {expected} argument{'s' * (expected > 1)}, not {len(arguments)},")
        if name in ("exp", "sinh", "cosh") and (arguments[0].is_number or arguments[0].has(sympy.log)):
            for term in Add.make_args(arguments[0]):  # exp(n log 2) is the power 2^n
                self.limit_exponent(term.as_independent(Symbol, as_Add=False)[0])
        try:
            return self.checked(self.functions[name](*arguments))
        except ValueError:
            self.fail(f"{name} of a value that is not real")

    def limit_exponent(self, exponent: Expr) -> None:
        if exponent.is_number and not ((size := exponent.evalf(15)).is_Number and abs(size) <= MAX_EXPONENT):
            self.fail(f"an exponent past the limit of {MAX_EXPONENT}")

    def checked(self, value: Expr) -> Expr:
        if value in (sympy.zoo, sympy.nan) or isinstance(value, sympy.AccumBounds):
            self.fail("a division by zero or an undefined value")
        if value.is_number and value.is_extended_real is False:
            self.fail("a value that is not real")
        for factor in Mul.make_args(value):
            if factor.is_Rational and max(abs(factor.p), factor.q).bit_length() > 4 * MAX_DIGITS:
                self.fail(f"a number past the limit of {MAX_DIGITS} digits")
            if factor.is_Pow:
                self.limit_exponent(factor.exp)
        return value


_HINTS = {
    ",": "Write decimals with a point.",
    "\\": "Write plain text such as sqrt(x), not LaTeX.",
    "{": "Group with round brackets.",
    "[": "Group with round brackets.",
    "|": "Write abs(x).",
    "'": "The derivative of the activation is dg(x).",
    "=": "Give only the right-hand side.",
}
