"""From TeX's tokens to the grammar's: arguments are gathered, and digits and upright words are joined."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from derive.render.symbols import GREEK
from derive.verify.latex import vocabulary as known
from derive.verify.latex.tokens import MAX_NESTING, Stream, Token, Unreadable, source

#: The terminal of the grammar, the token that it starts at, and what it carries.
Lexeme = tuple[str, Token, Any]

#: Δq is one symbol, like an accented q, unless only Δ and q are known.
DIFFERENCE = "Delta"

_NAMED = {*known.FUNCTIONS, *known.RECIPROCALS}
_SIMPLE = {
    **dict.fromkeys(known.SIGNS, "SIGN"),
    **dict.fromkeys(known.RELATIONS, "RELATION"),
    **dict.fromkeys(known.OPENING, "OPEN"),
    **dict.fromkeys(known.CLOSING, "CLOSE"),
    **dict.fromkeys([",", ";", r"\mid"], "_COMMA"),
    **dict.fromkeys([*known.TIMES, *known.OPERATORS, *known.OTHER_OPERATIONS, r"\dots"], "COMMAND"),
    **dict.fromkeys([f"\\{name}" for name in _NAMED], "COMMAND"),
    **{"'": "PRIME", r"\prime": "PRIME", "!": "BANG"},
}
_MATH_FONTS = (r"\mathrm", *known.UPRIGHT_SWITCHES)
_BARS = {"|": (r"\lvert", r"\rvert"), r"\|": (r"\lVert", r"\rVert")}


@dataclass(frozen=True)
class Letter:
    """A letter of any alphabet, or an upright word."""

    token: Token
    stem: str
    accents: frozenset[str] = frozenset()


def lexemes(tokens: Sequence[Token]) -> list[Lexeme]:
    return _paired(list(_with_arguments_for_bars(list(_lex(tokens, 0)))))


def _lex(tokens: Sequence[Token], depth: int) -> Iterator[Lexeme]:
    if depth > MAX_NESTING:
        raise Unreadable(tokens[0], f"groups are nested deeper than the limit of {MAX_NESTING}")
    stream = Stream(_with_fraction_for_over(tokens))
    after_function = False
    for token in stream:
        if token.text == "{":
            # A group is invisible on the page, so {a+b}c is a + bc; but \exp{a+b} means its argument.
            inside = stream.until("}", token)
            found = list(_lex(inside, depth + 1)) if inside else []
            if after_function and found:
                found = [("OPEN", token, token), *found, ("CLOSE", token, token.written("}"))]
        else:
            found = list(_command(token, stream, depth + 1))
        if found and found[0][0] not in ("SUB", "SUP"):
            after_function = found[-1][0] == "COMMAND" and found[-1][2].text[1:] in _NAMED
        yield from found


def _command(token: Token, stream: Stream, depth: int) -> Iterator[Lexeme]:
    def group() -> Iterator[Lexeme]:
        inside = _argument(token, stream)
        yield "_BEGIN", token, token
        yield from _lex(inside, depth)
        yield "_END", inside[-1], token

    text = token.text
    if text in ("_", "^"):
        yield from _script(token, _argument(token, stream, may_be_empty=True))
    elif text == r"\frac":
        yield from [("FRAC", token, token), *group(), *group()]
    elif text == r"\binom":
        yield from [("ACCENT", token, token), *list(group())[:-1], *list(group())[1:]]
    elif text == r"\sqrt":
        yield from [("ROOT", token, (token, tuple(stream.optional() or ()))), *group()]
    elif text in known.ACCENTS:
        yield from [("ACCENT", token, token), *group()]
    elif text in (r"\underbrace", r"\overbrace"):
        yield from _lex(_argument(token, stream), depth)
        if stream.take("_", "^"):
            stream.argument(token)
    elif text in known.UPRIGHT or text in known.UPRIGHT_SWITCHES:
        stream.take("*")
        yield from _upright(token, _argument(token, stream) if text in known.UPRIGHT else list(stream), depth)
    else:
        yield _atom(token, stream)


def _atom(token: Token, stream: Stream) -> Lexeme:
    text = token.text
    if text in "0123456789" or (text == "." and stream.peek().isdigit()):
        while more := stream.take(*"0123456789", *(() if "." in text else ".")):
            text += more.text
        return "NUMBER", token, token.written(text)
    if text == r"\cdot" and stream.peek() in (")", ","):
        return "LETTER", token, Letter(token, "cdot")
    if text in _SIMPLE or text in _BARS:
        return _SIMPLE.get(text, "BAR"), token, token
    if text.startswith(r"\begin{"):
        return "COMMAND", token, token
    if (
        text == r"\Delta"
        and (stream.peek().isalpha() or stream.peek()[1:] in GREEK)
        and (letter := stream.take())
    ):
        return "LETTER", token, Letter(token, letter.text.lstrip("\\"), frozenset([DIFFERENCE]))
    if text in known.LETTERS:
        return "LETTER", token, Letter(token, text[1:])
    if text.isalpha() and text.isascii():
        return _letters(token, stream)
    raise Unreadable(token, "this command is unknown" if text[1:].isalpha() else "it cannot stand here")


def _letters(first: Token, stream: Stream) -> Lexeme:
    """One letter, or a function that was typed without its backslash: erf(x)."""
    run = [first]
    while len(run) < 8 and stream.peek().isalpha() and (letter := stream.take()):
        run.append(letter)
    if source(run) in _NAMED and len(run) > 1 and stream.peek() in known.OPENING:
        return "COMMAND", first, first.written("\\" + source(run))
    stream.push(run[1:])
    return "LETTER", first, Letter(first, first.text)


def _argument(command: Token, stream: Stream, may_be_empty: bool = False) -> list[Token]:
    r"""TeX's argument, and the arguments of that if it is a command itself: x^\frac12, \eta_\text{max}."""
    braced = stream.peek() == "{"
    tokens = stream.argument(command)
    if not tokens and not may_be_empty:
        raise Unreadable(command, "its argument is empty")
    pending = 0 if braced else _arity(tokens[0])
    while pending:
        is_group = stream.peek() == "{"
        inner = stream.argument(command)
        tokens += [command.written("{"), *inner, command.written("}")] if is_group else inner
        pending += (0 if is_group else _arity(inner[0])) - 1
    return tokens


def _arity(token: Token) -> int:
    text = token.text
    return 2 if text == r"\frac" else int(text in known.ACCENTS or text in known.UPRIGHT or text == r"\sqrt")


def _script(token: Token, inside: list[Token]) -> Iterator[Lexeme]:
    while token.text == "^" and inside and inside[0].text == r"\prime":
        yield "PRIME", token, inside.pop(0)
    if inside:
        yield "SUB" if token.text == "_" else "SUP", token, tuple(inside)


def _upright(command: Token, inside: list[Token], depth: int) -> Iterator[Lexeme]:
    word = "".join(token.text for token in inside if token.text not in ("{", "}", *known.UPRIGHT_SWITCHES))
    if word in _NAMED or f"\\{word}" in known.OPERATORS:
        yield "COMMAND", command, command.written(f"\\{word}")
    elif re.fullmatch(r"[A-Za-z][^_^]+", word) and (command.text not in _MATH_FONTS or word.isalnum()):
        yield "LETTER", command, Letter(command.written(word), word)
    elif inside:
        yield from _lex(inside, depth)


def _with_fraction_for_over(tokens: Sequence[Token]) -> Sequence[Token]:
    r"""a \over b divides the whole of its group."""
    depth = 0
    for n, token in enumerate(tokens):
        depth += (token.text == "{") - (token.text == "}")
        if depth == 0 and token.text in (r"\over", r"\choose"):
            opening, closing = token.written("{"), token.written("}")
            command = token.written(r"\frac" if token.text == r"\over" else r"\binom")
            return [command, opening, *tokens[:n], closing, opening, *tokens[n + 1 :], closing]
    return tokens


def _with_arguments_for_bars(found: list[Lexeme]) -> Iterator[Lexeme]:
    """f|_{K=1} is f(K=1)."""
    rest = found[::-1]
    while rest:
        _, token, _ = lexeme = rest.pop()
        is_bar = token.text in ("|", r"\rvert") and rest and rest[-1][0] == "SUB"
        if is_bar and any(each.text in known.RELATIONS for each in rest[-1][2]):
            yield from _lex([token.written("("), *rest.pop()[2], token.written(")")], 0)
        else:
            yield lexeme


def _paired(found: list[Lexeme]) -> list[Lexeme]:
    """Decides which bars open and which close. One with no partner separates, as in P(x|y)."""
    opened: list[int] = []

    def is_bar(position: int) -> bool:
        return found[position][1].text in _BARS

    def abandon_bars() -> None:
        while opened and is_bar(opened[-1]):
            position = opened.pop()
            found[position] = ("_COMMA", *found[position][1:])

    for n, (kind, token, _) in enumerate(found):
        if kind == "BAR":
            after_operand = n and found[n - 1][0] not in (
                "OPEN",
                "SIGN",
                "RELATION",
                "_BEGIN",
                "_COMMA",
                "COMMAND",
            )
            closes = bool(after_operand and opened and found[opened[-1]][1].text == token.text)
            found[n] = ("CLOSE" if closes else "OPEN", token, token.written(_BARS[token.text][closes]))
            opened[:] = opened[:-1] if closes else [*opened, n]
        elif kind in ("OPEN", "_BEGIN"):
            opened.append(n)
        elif kind in ("CLOSE", "_END"):
            abandon_bars()
            del opened[-1:]
    abandon_bars()
    return found
