"""A display, cut into its equations, and each of them into the statements that it makes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pylatexenc.latexencode import unicode_to_latex

from derive.verify.latex import vocabulary as known
from derive.verify.latex.document import Formula
from derive.verify.latex.tokens import Stream, Token, Unreadable, source, tokenize

#: Tokens in one display.
MAX_LENGTH = 200_000

_ROW, _PUNCTUATION = "\\\\", (",", ";", ".")
_LINKS = known.SIGNS | known.TIMES | known.RELATIONS
_PROSE = re.compile(r"\s|^(and|with|where|for|as|if|at|when|or|so|i\.e\.|s\.t\.)[,:]?$|^[.,;:]?$")
_TYPED_NUMBER = re.compile(r"\((?:\\text\{)?((?:[0-9]+|[A-Z])(?:\.[0-9A-Z]+)+[a-z]?|[0-9]+[a-z]?)\}?\)")


@dataclass
class Equation:
    """What gets one verdict: the statements that share a number, or would if they had one."""

    start: Token
    formula: Formula
    statements: list[list[Token]] = field(default_factory=list)
    directives: list[Token] = field(default_factory=list)
    label: str | None = None
    tag: str | None = None
    fault: Unreadable | None = None


@dataclass
class _Fragment:
    """Tokens between two places at which a statement might end. `breaks` are the marks before it."""

    breaks: set[str] = field(default_factory=set)
    tokens: list[Token] = field(default_factory=list)
    notes: list[tuple[str, Token]] = field(default_factory=list)
    has_relation: bool = False
    #: What stands over or under its relations, such as K → ∞.
    remarks: list[list[Token]] = field(default_factory=list)


def equations_of(formula: Formula) -> list[Equation]:
    equations = [Equation(formula.opening, formula)]
    try:
        fragments = _Cutter(formula).run()
    except Unreadable as fault:
        labels = re.findall(r"\\label\{([^{}]*)\}", source(formula.tokens)) or [None]
        return [Equation(formula.opening, formula, label=label, fault=fault) for label in labels]
    complete = False
    remarks: list[tuple[Equation, list[Token]]] = []
    for fragment in fragments:
        current = equations[-1]
        if fragment.breaks == {"stop", "."} and fragment.tokens and not fragment.has_relation and complete:
            current.statements[-1] += [fragment.tokens[0].written(r"\cdot")]
            fragment.breaks.clear()
        if fragment.tokens and (
            not current.statements or _starts_statement(fragment, current.statements[-1], complete)
        ):
            if formula.numbers_rows and not current.statements:
                current.start = fragment.tokens[0]
            elif _ROW in fragment.breaks and formula.numbers_rows:
                equations.append(current := Equation(fragment.tokens[0], formula))
            current.statements.append([])
            complete = False
        if fragment.tokens:
            current.statements[-1] += fragment.tokens
        complete |= fragment.has_relation
        remarks += [(current, remark) for remark in fragment.remarks]
        for kind, token in fragment.notes:
            if kind == "directive":
                current.directives.append(token)
            else:
                setattr(current, kind, getattr(current, kind) or token.text)
    for equation, remark in remarks:
        equation.statements.append(remark)
    return equations


def _starts_statement(fragment: _Fragment, previous: list[Token], complete: bool) -> bool:
    first = fragment.tokens[0].text
    if previous[-1].text in _LINKS or first in known.RELATIONS:
        return False
    if "stop" in fragment.breaks:
        return not (_ROW in fragment.breaks and first in _LINKS and not fragment.has_relation)
    if _ROW in fragment.breaks and first in _LINKS and not fragment.has_relation:
        return False
    # A row that starts with a sign and holds a relation may also continue a chain; a new one has `&`.
    continues = first in _LINKS and "aligned" not in fragment.breaks
    is_remark = (
        first == "("
        and _ROW not in fragment.breaks
        and any(token.text in known.RELATIONS for token in fragment.tokens)
    )
    return complete and not continues and (fragment.has_relation or is_remark)


def _spelt(tokens: list[Token]) -> Iterator[Token]:
    """Each token in its one spelling."""
    for token in tokens:
        text = known.SYNONYMS.get(token.text, token.text)
        if text.isascii() or token.is_directive:
            yield token.written(text)
        else:
            latex = unicode_to_latex(text, unknown_char_policy="keep", unknown_char_warning=False)
            parts = [part.text for part in tokenize(latex) if part.text != r"\ensuremath"]
            yield from (token.written(known.SYNONYMS.get(part, part)) for part in parts)


class _Cutter:
    """Drops the layout, and cuts at rows, gaps, punctuation and prose that stand outside all brackets."""

    def __init__(self, formula: Formula) -> None:
        if len(formula.tokens) > MAX_LENGTH:
            raise Unreadable(formula.opening, f"it is longer than the limit of {MAX_LENGTH:,} tokens")
        self.stream = Stream(_spelt(formula.tokens))
        self.fragments = [_Fragment()]
        self.brackets = self.braces = 0
        self.layouts = 0
        if re.search("alignat|IEEE", formula.opening.text):
            self.stream.argument(formula.opening)

    @property
    def current(self) -> _Fragment:
        return self.fragments[-1]

    def run(self) -> list[_Fragment]:
        for token in self.stream:
            if not (self.note(token) or self.layout(token) or self.separator(token)):
                self.keep(token)
        self.cut("stop")
        return self.fragments

    def note(self, token: Token) -> bool:
        """Labels, tags and comments. A comment after the end of a row, on its line, is of that row."""
        if token.is_directive:
            before = self.fragments[-2:][0]
            trails = not self.current.tokens and before.tokens and before.tokens[-1].line == token.line
            (before if trails else self.current).notes.append(("directive", token))
        elif token.text in (r"\label", r"\tag", r"\eqno"):
            self.stream.take("*")
            text = source(list(self.stream) if token.text == r"\eqno" else self.stream.argument(token))
            is_label = token.text == r"\label"
            self.annotate(
                "label" if is_label else "tag", token.written(text if is_label else text.strip("()"))
            )
        else:
            return False
        return True

    def annotate(self, kind: str, token: Token) -> None:
        ended = not self.current.tokens and _ROW not in self.current.breaks
        self.fragments[-2:][0 if ended else -1].notes.append((kind, token))

    def layout(self, token: Token) -> bool:
        text = token.text
        name = text[text.find("{") + 1 : -1]
        if text in known.SIZES:
            self.sized(token)
        elif text in known.SPACES:
            self.stream.take("*")
            self.stream.argument(token)
            self.stream.push([token.written(r"\quad")])
        elif text.startswith(r"\begin{"):
            self.begin(token, name)
        elif text.startswith(r"\end{") and self.layouts:
            self.layouts -= 1
        elif text == "{" and self.stream.peek() == "}" and source(self.current.tokens[-1:]) not in ("^", "_"):
            self.stream.take()
        elif text not in known.INVISIBLE:
            return False
        return True

    def sized(self, size: Token) -> None:
        """`\\left.` is nothing, and `\\left|` and `\\left<` say which way they face."""
        side = 0 if size.text.endswith(("left", "l")) else 1 if size.text.endswith(("right", "r")) else None
        facing = {"|": (r"\lvert", r"\rvert"), r"\|": (r"\lVert", r"\rVert")}
        ahead = self.stream.peek()
        if ahead == ".":
            self.stream.take()
        elif ahead in ("<", ">") or (ahead in facing and side is not None):
            self.stream.take()
            text = facing[ahead][side or 0] if ahead in facing else r"\langle" if ahead == "<" else r"\rangle"
            self.keep(size.written(text))

    def begin(self, token: Token, name: str) -> None:
        """Rows that stand alone are statements. A matrix, or cases within a formula, is one opaque token."""
        tokens = self.current.tokens
        alone = self.braces == 0 and [each.text for each in tokens] in ([], [r"\{"])
        if name in known.LAYOUTS and (
            alone or not (name.endswith("cases") or self.brackets and tokens[-1].text in known.OPENING)
        ):
            if alone:
                self.brackets -= len(tokens)
                tokens.clear()
            if re.fullmatch(r"[tbc]", source(position := self.stream.optional() or [])) is None and position:
                self.stream.push([token.written("["), *position, token.written("]")])
            for _ in range(known.LAYOUTS[name]):
                self.stream.argument(token)
            self.layouts += 1
            return
        depth, end = 1, token.text.replace("begin", "end", 1)
        for inner in self.stream:
            depth += (inner.text == token.text) - (inner.text == end)
            if depth == 0:
                break
        else:
            raise Unreadable(token, "it is never closed")
        if tokens and tokens[-1].text == r"\{":
            tokens.pop()
            self.brackets -= 1
        tokens.append(token)

    def separator(self, token: Token) -> bool:
        text, outside = token.text, self.brackets <= 0 and self.braces <= 0
        if text == _ROW:
            self.stream.take("*")
            if (skip := self.stream.optional()) is not None and not re.fullmatch(
                r"[-+.0-9 ]*(pt|mm|cm|e[xm]|in|\\\w+)", source(skip)
            ):
                self.stream.push([token.written("["), *skip, token.written("]")])
            if outside:
                self.cut(_ROW)
        elif text == "&" or text in known.GAPS:
            at_relation = (
                self.stream.peek() in known.RELATIONS or source(self.current.tokens[-1:]) in known.RELATIONS
            )
            if at_relation and text == "&" and self.current.tokens:
                self.current.breaks.add("aligned")
            elif outside and not at_relation:
                self.cut("gap")
        elif text in (r"\intertext", r"\shortintertext"):
            self.stream.argument(token)
        elif outside and (text in known.CONNECTIVES or self.is_punctuation(text) or self.took_prose(token)):
            self.cut("stop")
            self.current.breaks.add(text)  # a full stop between two factors multiplies them
        elif source(self.current.tokens[:2]) == "(" and (text in known.CONNECTIVES or self.took_prose(token)):
            pass  # the words that open a remark: (for K = 2)
        else:
            return False
        return True

    def is_punctuation(self, text: str) -> bool:
        return text in _PUNCTUATION and not (text == "." and self.stream.peek().isdigit())

    def took_prose(self, token: Token) -> bool:
        if (
            token.text not in known.UPRIGHT
            or self.stream.peek() != "{"
            or source(self.current.tokens[-1:]) in ("^", "_")
        ):
            return False
        inside = self.stream.argument(token)
        words = "".join(" " if each.text in known.INVISIBLE else each.text for each in inside)
        if _PROSE.search(words.strip()) and token.text != r"\operatorname":
            return True
        self.stream.push([token.written("{"), *inside, token.written("}")])
        return False

    def keep(self, token: Token) -> None:
        text = token.text
        self.braces += (text == "{") - (text == "}")
        self.brackets += (text in known.OPENING) - (text in known.CLOSING)
        if text == "=" and source(self.current.tokens[-1:]) == ":":
            self.current.tokens.pop()
        self.current.has_relation |= text in known.RELATIONS and self.brackets <= 0 and self.braces <= 0
        self.current.tokens.append(token)
        while text in known.RELATIONS and (mark := self.stream.take("_", "^")):
            script = [each for each in self.stream.argument(mark) if each.text not in known.INVISIBLE]
            if any(each.text in known.RELATIONS for each in script):
                self.current.remarks.append([mark.written("("), *script, mark.written(")")])

    def cut(self, kind: str) -> None:
        """Ends the fragment. One that is only "(3.2)" after a gap is a number that the author typed."""
        fragment = self.current
        if fragment.breaks & {"gap", "stop"} and (
            number := _TYPED_NUMBER.fullmatch(source(fragment.tokens[:30]))
        ):
            start, fragment.tokens = fragment.tokens[0], []
            self.annotate("tag", start.written(number[1]))
        if fragment.tokens:
            self.fragments.append(_Fragment())
        self.current.breaks.add(kind)
