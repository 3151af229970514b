"""The author's macros and included files, expanded into one list of tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from os.path import isfile
from pathlib import Path

from derive.core.errors import InputError
from derive.core.files import MAX_BYTES, read_text
from derive.verify.latex.tokens import Stream, Token, Unreadable, source, tokenize

#: Tokens that macros may add to a document, and files that it may include.
MAX_EXPANSION = 500_000
MAX_INCLUDES = 500

#: Commands of LaTeX and its common packages that only abbreviate or decorate.
_PRELUDE = r"""
\def\ensuremath#1{#1} \def\xspace{} \def\protect{} \def\relax{} \def\boxed#1{#1} \def\lefteqn#1{#1}
\def\textcolor#1#2{#2} \def\color#1{} \def\smash#1{#1} \def\mathop#1{#1} \def\mathclap#1{#1}
\def\phantom#1{} \def\hphantom#1{} \def\vphantom#1{} \def\mathopen{} \def\mathclose{} \def\mathbin{}
\def\mathllap#1{#1} \def\mathrlap#1{#1} \def\dag{\dagger} \def\ddag{\ddagger}
\def\mathrel{} \def\mathord{} \def\shoveleft#1{#1} \def\shoveright#1{#1} \def\cancel#1{#1}
\def\overset#1#2{#2^{#1}} \def\underset#1#2{#2_{#1}} \def\stackrel{\overset} \def\substack#1{#1}
\def\dfrac{\frac} \def\tfrac{\frac} \def\cfrac{\frac} \def\nicefrac{\frac} \def\sfrac{\frac}
\def\iint{\int\int} \def\iiint{\int\int\int} \def\dd{\mathrm{d}} \def\differential{\mathrm{d}}
\def\abs#1{\left|#1\right|} \def\norm#1{\left\|#1\right\|} \def\order#1{\mathcal{O}(#1)}
\def\dv#1#2{\frac{d#1}{d#2}} \def\pdv#1#2{\frac{\partial#1}{\partial#2}} \def\expval#1{\langle#1\rangle}
\newcommand\xrightarrow[2][]{\to_{#1}^{#2}} \def\mathchoice#1#2#3#4{#1} \def\mathnormal#1{#1}
\def\llangle{\langle\langle} \def\rrangle{\rangle\rangle} \def\qq#1{\quad\text{#1}\quad}
"""


@dataclass(frozen=True)
class _Macro:
    body: list[Token]
    arguments: int = 0
    #: The value of an optional first argument.
    default: list[Token] | None = None
    takes_star: bool = False


def expand(tokens: list[Token], folder: Path) -> tuple[list[Token], list[Unreadable]]:
    """The document without its definitions, and what could not be expanded. Files are sought in `folder`."""
    expander = _Expander(tokenize(_PRELUDE) + tokens, folder)
    return expander.run(), expander.faults


class _Expander:
    def __init__(self, tokens: list[Token], folder: Path) -> None:
        self.stream, self.folder = Stream(tokens), folder
        self.macros: dict[str, _Macro] = {}
        self.faults: list[Unreadable] = []
        self.added = self.includes = self.included_tokens = 0
        new_command = (r"\newcommand", r"\renewcommand", r"\providecommand", r"\DeclareRobustCommand")
        self.primitives: dict[str, Callable[[Token], None]] = {
            **dict.fromkeys(new_command, self.new_command),
            **dict.fromkeys((r"\newenvironment", r"\renewenvironment"), self.new_environment),
            **dict.fromkeys((r"\def", r"\gdef", r"\edef"), self.define),
            **dict.fromkeys((r"\input", r"\include", r"\subfile"), self.include),
            **dict.fromkeys((r"\usepackage", r"\RequirePackage"), self.use_package),
            r"\let": self.let,
            r"\DeclareMathOperator": self.operator,
            r"\DeclarePairedDelimiter": self.paired_delimiter,
            r"\iffalse": self.skip_false,
        }

    def run(self) -> list[Token]:
        expanded: list[Token] = []
        for token in self.stream:
            try:
                if token.text in self.macros:
                    self.call(token)
                elif token.text in self.primitives:
                    self.primitives[token.text](token)
                else:
                    # A command that `\let` has copied keeps its first meaning behind a second backslash.
                    text = token.text[1:] if token.text.startswith("\\\\") and token.text[2:] else token.text
                    expanded.append(Token(text, token.file, token.line, len(expanded)))
            except Unreadable as fault:
                self.faults.append(fault)
        return expanded

    def call(self, use: Token) -> None:
        macro = self.macros[use.text]
        if any(token.text.startswith(r"\@") and token.text[2:] for token in macro.body):
            # It works with LaTeX's internals, as a style's \@setfontsize\large does, and stays unknown.
            del self.macros[use.text]
            self.stream.push([use])
            return
        if macro.takes_star:
            self.stream.take("*")
            self.stream.optional()
        arguments = []
        if macro.default is not None:
            given = self.stream.optional()
            arguments.append(macro.default if given is None else given)
        arguments += [self.stream.argument(use) for _ in range(macro.arguments - len(arguments))]
        slots = {f"#{n}": argument for n, argument in enumerate(arguments, 1)}
        self.added += 1 + sum(len(slots.get(token.text, " ")) for token in macro.body)
        if self.added > MAX_EXPANSION:
            raise InputError(
                f"{use.place}: {use.text} expands past the limit of {MAX_EXPANSION:,} tokens. "
                "Is it defined in terms of itself?"
            )
        self.stream.push([new for old in macro.body for new in slots.get(old.text, [use.written(old.text)])])

    def name(self, command: Token) -> str:
        self.stream.take("*")
        return source(self.stream.argument(command))

    def signature(self) -> tuple[int, list[Token] | None]:
        count = source(self.stream.optional() or [])
        return int(count) if count in list("123456789") else 0, self.stream.optional()

    def new_command(self, command: Token) -> None:
        name, signature = self.name(command), self.signature()
        macro = _Macro(self.stream.argument(command), *signature)
        if name.startswith("\\") and (command.text != r"\providecommand" or name not in self.macros):
            self.macros[name] = macro

    def new_environment(self, command: Token) -> None:
        name, signature = self.name(command), self.signature()
        self.macros[rf"\begin{{{name}}}"] = _Macro(self.stream.argument(command), *signature)
        self.macros[rf"\end{{{name}}}"] = _Macro(self.stream.argument(command))

    def define(self, command: Token) -> None:
        """Delimited parameters are not supported: such a macro stays unknown, and its uses unreadable."""
        name = self.name(command)
        parameters = [token.text for token in self.stream.until("{", command) if token.text != " "]
        body = self.stream.until("}", command)
        self.macros.pop(name, None)
        if name.startswith("\\") and parameters == [f"#{n + 1}" for n in range(len(parameters))]:
            self.macros[name] = _Macro(body, len(parameters))

    def let(self, command: Token) -> None:
        name = self.name(command)
        self.stream.take("=")
        old = self.stream.take() or command
        frozen = old.written("\\" + old.text) if old.text[1:].isalpha() else old
        if name.startswith("\\"):
            self.macros[name] = self.macros.get(old.text, _Macro([frozen]))

    def operator(self, command: Token) -> None:
        name = self.name(command)
        self.macros[name] = _Macro(tokenize(rf"\operatorname{{{source(self.stream.argument(command))}}}"))

    def paired_delimiter(self, command: Token) -> None:
        name, left, right = (self.name(command) for _ in range(3))
        self.macros[name] = _Macro(tokenize(rf"\left{left} #1\right{right} "), 1, takes_star=True)

    def skip_false(self, command: Token) -> None:
        depth = 1
        for token in self.stream:
            depth += (token.text.startswith(r"\if") and token.text != r"\iff") - (token.text == r"\fi")
            if depth == 0 or (depth == 1 and token.text == r"\else"):
                return
        raise Unreadable(command, r"it has no \fi")

    def include(self, command: Token) -> None:
        braced = self.stream.peek() == "{"
        name = source(self.stream.argument(command) if braced else self.stream.until(" ", command)).strip('"')
        if not (self.read(command, f"{name}.tex") or self.read(command, name)):
            raise Unreadable(command, f"there is no file {name!r} in {self.folder}")

    def use_package(self, command: Token) -> None:
        """A package beside the document holds the author's own macros."""
        self.stream.optional()
        for name in self.name(command).split(","):
            self.read(command, f"{name.strip()}.sty")

    def read(self, command: Token, name: str) -> bool:
        path = self.folder / name
        if not isfile(path):
            return False
        tokens = tokenize(read_text(path) + "\n", str(path))
        self.includes += 1
        self.included_tokens += len(tokens)
        if self.includes > MAX_INCLUDES or self.included_tokens > MAX_BYTES:
            raise InputError(
                f"{command.place}: past the limit of {MAX_INCLUDES} included files or {MAX_BYTES:,} "
                f"characters in them. Does {name} include itself?"
            )
        self.stream.push(tokens)
        return True
