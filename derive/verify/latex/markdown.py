"""Markdown as the LaTeX that it holds, with every line where it was."""

import re

_PART = re.compile(
    r"^[ \t]*(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[^\n]*)\n(?P<fenced>.*?)(?:^[ \t]*(?P=fence)|\Z)"
    r"|<!--\s*(?P<directive>derive(?:[ -]default)?\s*:[^\n]*?)\s*-->"
    r"|(?P<kept>\$\$.*?(?:\$\$|\Z)|\\\[.*?(?:\\\]|\Z)|\\begin\{(?P<name>[A-Za-z*]+)\}.*?(?:\\end\{(?P=name)\}|\Z)"
    r"|\$(?![0-9][^$\n]*\s\$)(?:[^$%\n]|(?<=\\)%)+\$(?![0-9])|%+[ \t]*derive[^\n]*|\\.)"
    r"|(?P<heading>^\#+[ ])"
    r"|<!--.*?(?:-->|\Z)|`[^`\n]+`|[$%]",
    re.DOTALL | re.MULTILINE,
)


def as_latex(markdown: str) -> str:
    """Code, comments, and the dollars and percent signs of prose are blanked. A `math` fence is a display."""

    def convert(part: re.Match[str]) -> str:
        lines = "\n" * part[0].count("\n")
        if part["fence"] and part["language"].strip() in ("math", "{math}"):
            return f"\\[\n{part['fenced']}\\]"
        if part["directive"]:
            # A carriage return ends the comment without starting a line.
            return f"% {part['directive']}\r{lines}"
        return part["kept"] or (r"\section " if part["heading"] else f" {lines}")

    return _PART.sub(convert, markdown)
