"""TeX's tokens, each with the place where the author wrote it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MAX_NESTING = 60

_TOKEN = re.compile(
    r"(?P<inert>\\begin\s*\{(?P<code>verbatim\*?|Verbatim|lstlisting|minted|comment)\}.*?(?:\\end\s*\{(?P=code)\}|\Z)"
    r"|\\verb\*?(?P<mark>[^A-Za-z\s])[^\n]*?(?P=mark)|\\(?:url|href)\{[^}\n]*\})"
    r"|(?P<directive>%+[ \t]*(?i:derive)(?:[ -]default)?[ \t]*:[^\n\r]*)"
    r"|(?P<comment>%[^\n]*)"
    r"|(?P<space>\s+|\\\s)"
    r"|\\(?:begin|end)\s*\{[A-Za-z*]+\}|\\[A-Za-z@]+|\\.|\#\d|.",
    re.DOTALL,
)


class Token(NamedTuple):
    """A character, a command, a whole `\\begin{…}` or `\\end{…}`, or a whole `% derive:` comment."""

    text: str
    file: str = ""
    line: int = 0
    #: The position in the expanded document, which tells equal tokens of one line apart.
    serial: int = 0

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def is_directive(self) -> bool:
        return self.text.startswith("%")

    def written(self, text: str) -> "Token":
        """Another text at the same place."""
        return Token(text, self.file, self.line, self.serial)


class Unreadable(Exception):
    """What stands at `token` cannot be read."""

    def __init__(self, token: Token, cause: str) -> None:
        super().__init__(cause)
        self.token, self.cause = token, cause


def tokenize(text: str, file: str = "") -> list[Token]:
    """Comments and verbatim text are left out, and white space is one blank."""
    tokens, line = [], 1
    for match in _TOKEN.finditer(text):
        kind, found = match.lastgroup, match[0]
        if kind == "space":
            tokens.append(Token(" ", file, line))
        elif kind == "directive":
            tokens.append(Token(found, file, line))
        elif kind is None:
            tokens.append(Token("".join(found.split()), file, line))
        line += found.count("\n")
    return tokens


def source(tokens: Iterable[Token]) -> str:
    """The tokens as LaTeX again."""
    text = "".join(token.text + "\0" * token.text[1:].isalpha() for token in tokens)
    return " ".join(re.sub("\0(?=[A-Za-z])", " ", text).replace("\0", "").split())


class Stream:
    """Tokens that are taken from the front, as TeX takes them."""

    def __init__(self, tokens: Iterable[Token]) -> None:
        self._ahead = list(tokens)[::-1]

    def __iter__(self) -> Iterator[Token]:
        while self._ahead:
            yield self._ahead.pop()

    def push(self, tokens: list[Token]) -> None:
        self._ahead.extend(reversed(tokens))

    def peek(self) -> str:
        """The next text that is not blank, or "" at the end."""
        while self._ahead and self._ahead[-1].text == " ":
            self._ahead.pop()
        return self._ahead[-1].text if self._ahead else ""

    def take(self, *texts: str) -> Token | None:
        """The next token that is not blank, if it is one of `texts` or none are given."""
        ahead = self.peek()
        return self._ahead.pop() if ahead and (not texts or ahead in texts) else None

    def argument(self, command: Token) -> list[Token]:
        """One token, or the inside of a group."""
        token = self.take()
        if token is None or token.text == "}":
            raise Unreadable(command, "its argument is missing")
        return self.until("}", token) if token.text == "{" else [token]

    def optional(self) -> list[Token] | None:
        opening = self.take("[")
        return self.until("]", opening) if opening else None

    def until(self, closing: str, opening: Token) -> list[Token]:
        """Everything before the first `closing` that is outside braces."""
        inside: list[Token] = []
        depth = 0
        for token in self:
            if token.text == closing and depth == 0:
                return inside
            depth += (token.text == "{") - (token.text == "}")
            if depth > MAX_NESTING:
                raise Unreadable(token, f"groups are nested deeper than the limit of {MAX_NESTING}")
            inside.append(token)
        raise Unreadable(opening, "it is never closed")
