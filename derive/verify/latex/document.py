"""The mathematics of a document, in order: displays, inline formulas and the comments that direct them."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from pylatexenc.latexwalker import LatexEnvironmentNode, LatexMathNode, LatexNode, LatexWalker
from pylatexenc.macrospec import LatexContextDb

from derive.core.errors import InputError
from derive.verify.latex.macros import expand
from derive.verify.latex.markdown import as_latex
from derive.verify.latex.tokens import MAX_NESTING, Token, Unreadable, source, tokenize

#: Environments that number every row, and those that are one equation.
_ROWS = ("align", "flalign", "alignat", "eqnarray", "gather", "IEEEeqnarray")
_WHOLE = ("equation", "multline", "displaymath", "dmath")
_QUOTED = 16
_GROUP = "subequations"
_MARKDOWN = (".md", ".markdown", ".qmd", ".rmd")
_DELIMITERS = ("$", r"\[", r"\]", r"\(", r"\)")
_STRUCTURE = frozenset(
    [*_DELIMITERS]
    + [
        f"\\{end}{{{name}{star}}}"
        for end in ("begin", "end")
        for name in (*_ROWS, *_WHOLE, _GROUP)
        for star in ("", "*")
    ]
)
_NEW_SENTENCE = re.compile(
    r"[.?!](?![\w.,]|\s*(Here|[a-z0-9(~\\]))|^\s*(?!Here)[A-Z]|\\(sub)*section|\\chapter"
)
_PREMISE = re.compile(r"(?i)(\b(for|at|as|when|if|with|and|limit|case|of|setting|taking)|[,(])[ ~]*$")


@dataclass(frozen=True, eq=False)
class Formula:
    """The tokens between a pair of delimiters."""

    opening: Token
    tokens: list[Token]
    displayed: bool
    numbers_rows: bool
    #: Formulas of one sentence share this number, so that "…, with χ = …" finds the χ that is meant.
    sentence: int
    #: The `% derive default:` comment in force, then the comments that stand before the display.
    directives: tuple[Token, ...]
    #: Whether an inline formula follows words such as "for" or "in the limit".
    is_premise: bool
    document: Sequence[Token] = field(repr=False)

    def quote(self, token: Token) -> str:
        """A little of the document's source, from `token` to at most the end of its line."""
        ahead = self.document[token.serial : token.serial + _QUOTED]
        return source(each for each in ahead if each.line == token.line and not each.is_directive) + "…"


@dataclass
class Document:
    formulas: list[Formula] = field(default_factory=list)
    faults: list[Unreadable] = field(default_factory=list)


def read_document(text: str, path: Path) -> Document:
    """`path` names the file in messages, tells Markdown from LaTeX, and is where `\\input` looks."""
    latex = as_latex(text) if path.suffix.lower() in _MARKDOWN else text
    tokens, faults = expand(tokenize(latex, str(path)), path.parent)
    ends = [token.serial for token in tokens if token.text == r"\end{document}"]
    only_one_document = len(ends) == 1  # each of several subfiles has an end of its own
    reader = _Reader(tokens[: ends[0]] if only_one_document else tokens, Document([], faults))
    return reader.read()


def is_default(directive: Token) -> bool:
    return "default" in directive.text.partition(":")[0]


class _Reader:
    """pylatexenc nests the delimiters. It sees nothing else, so a stray brace cannot hide later equations."""

    def __init__(self, tokens: list[Token], document: Document) -> None:
        self.tokens, self.document = tokens, document
        self.delimiters = [token for token in tokens if token.text in _STRUCTURE]
        self.parts = [
            token.text
            + " " * (token.text != "$" or source(tokens[token.serial + 1 : token.serial + 2]) != "$")
            for token in self.delimiters
        ]
        self.offsets = [0, *accumulate(map(len, self.parts))]
        self.position = self.sentence = 0
        self.default: list[Token] = []
        self.pending: list[Token] = []

    def read(self) -> Document:
        walker = LatexWalker("".join(self.parts), LatexContextDb(), tolerant_parsing=True)
        try:
            self.visit(walker.get_latex_nodes()[0], [], 0)
        except RecursionError:
            raise InputError(
                f"{self.tokens[-1].file}: environments are nested past the limit of {MAX_NESTING}."
            ) from None
        self.prose(len(self.tokens))
        self.document.faults += [Unreadable(token, "no displayed equation follows") for token in self.pending]
        return self.document

    def visit(self, nodes: list[LatexNode], inherited: list[Token], depth: int) -> None:
        if depth > MAX_NESTING:
            raise RecursionError
        for node in _formulas(nodes):
            first, last = (bisect_left(self.offsets, at) for at in (node.pos, node.pos + node.len))
            opening, closing = self.delimiters[first], self.delimiters[last - 1]
            name = getattr(node, "environmentname", "").rstrip("*")
            words = self.prose(opening.serial)
            if name == _GROUP:
                shared, self.pending = inherited + self.pending, []
                self.visit(node.nodelist, shared, depth + 1)
                continue
            displayed = bool(name) or node.displaytype == "display" or self.is_doubled(opening, closing)
            inner = list(_formulas(node.nodelist))
            width = len(node.delimiters[0]) if opening.text == "$" else 1
            closed = last - first >= 2 * width and closing.text == _closing(opening)
            body = self.tokens[opening.serial + width : closing.serial + 1 - width]
            if not closed or any(getattr(each, "displaytype", "") != "inline" for each in inner):
                if not (closed and _is_one_environment(body)):
                    cause = "it is not closed before the next display or the end"
                    self.document.faults.append(Unreadable(opening, cause))
                self.visit(node.nodelist, inherited, depth + 1)
                continue
            directives = (*self.default, *inherited, *self.pending)
            is_premise = not displayed and bool(_PREMISE.search(words[-40:]))
            self.document.formulas.append(
                Formula(
                    opening,
                    body,
                    displayed,
                    name in _ROWS,
                    self.sentence,
                    directives,
                    is_premise,
                    self.tokens,
                )
            )
            self.position = closing.serial + 1
            if displayed:
                self.pending = []

    def is_doubled(self, opening: Token, closing: Token) -> bool:
        """After a stray $, each later $$ reads as the end of one inline formula and the start of the next."""
        around = [
            *self.tokens[opening.serial - 1 : opening.serial],
            *self.tokens[closing.serial + 1 : closing.serial + 2],
        ]
        return [token.text for token in (opening, *around)] == ["$"] * 3

    def prose(self, end: int) -> str:
        """The words up to `end`. Takes their comments, and counts a sentence that has ended."""
        tokens = self.tokens[self.position : end]
        for directive in (token for token in tokens if token.is_directive):
            if is_default(directive):
                self.default = [directive]
            else:
                self.pending.append(directive)
        last = self.document.formulas[-1].tokens[-60:] if self.document.formulas else []
        full_stop = re.search(r"(?<!\\right)\.(\s|\\(label|tag|end)\{[^}]*\}|\\no[a-z]+)*$", source(last))
        words = ". " * bool(full_stop) + source(token for token in tokens if not token.is_directive)
        self.sentence += bool(_NEW_SENTENCE.search(words))
        self.position = max(self.position, end)
        return words


def _formulas(nodes: list[LatexNode]) -> Iterator[LatexNode]:
    return (node for node in nodes if isinstance(node, LatexEnvironmentNode | LatexMathNode))


def _is_one_environment(body: list[Token]) -> bool:
    """Markdown puts $$ around `align`."""
    first, *_, last = [token for token in body if token.text not in " .," and not token.is_directive] * 2
    return first.text in _STRUCTURE and last.text == _closing(first)


def _closing(opening: Token) -> str:
    return {r"\[": r"\]", r"\(": r"\)"}.get(opening.text, opening.text.replace(r"\begin", r"\end"))
