"""A LaTeX document from its parts, and its PDF."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from codegen.check import CheckRow
from derive.core.errors import DeriveError, InputError
from derive.render.symbols import escape

TEX_SECONDS = 300

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage{amsmath,amssymb,graphicx,longtable}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\raggedright"""


def document(title: str, sections: Mapping[str, Sequence[str]]) -> str:
    """Sections are lists of LaTeX paragraphs. An empty one is left out."""
    parts = [_PREAMBLE, r"\begin{document}", rf"{{\LARGE {breakable(title, 15)}\par}}"]
    for heading, paragraphs in sections.items():
        parts += [rf"\section{{{heading}}}", *paragraphs] if paragraphs else []
    return "\n\n".join([*parts, "\\end{document}\n"])


def breakable(text: str, longest: int = 30) -> str:
    """Escaped text, in which even a long formula or name can end a line."""
    pieces = (re.findall(f".{{1,{longest}}}", word) for word in text.split())
    return " ".join(r"\allowbreak{}".join(map(escape, word)) for word in pieces)


def _flattened(content: Mapping[str, object], table: str = "") -> Iterator[tuple[str, str]]:
    for key, value in content.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{table}{key}.")
        else:
            yield table + key, ", ".join(map(str, value if isinstance(value, list) else [value]))


def settings(content: Mapping[str, object]) -> str:
    items = (
        rf"\item[] {breakable(key)}: \texttt{{{breakable(value)}}}" for key, value in _flattened(content)
    )
    return "\n".join(
        [r"\begin{list}{}{\setlength{\itemsep}{0pt}\setlength{\parsep}{0pt}}", *items, r"\end{list}"]
    )


def check_table(rows: Iterable[CheckRow]) -> str:
    def line(row: CheckRow) -> str:
        names = (rf"\raggedright {breakable(name, 15)}" for name in (row.subject, row.against))
        numbers = (
            str(row.points),
            f"{row.error:.1e}",
            f"{row.tolerance:.0e}",
            "ok" if row.passed else r"\textbf{failed}",
        )
        return " & ".join([*names, *numbers]) + r" \\"

    head = r"Output & Against & Points & Error & Allowed & \\ \hline \endhead"
    return "\n".join(
        [
            r"{\footnotesize\setlength{\tabcolsep}{4pt}\begin{longtable}{p{85pt}p{85pt}rrrl}",
            head,
            *map(line, rows),
            r"\end{longtable}}",
        ]
    )


def figure(file: str, caption: str) -> str:
    picture = rf"\includegraphics[width=0.85\textwidth]{{{file}}}"
    return rf"\begin{{minipage}}{{\textwidth}}\centering {picture}\par {breakable(caption)}\end{{minipage}}"


def tex_engine() -> str:
    if engine := shutil.which("pdflatex"):
        return engine
    raise InputError("a PDF needs pdflatex, which is not installed. Install TeX Live, or write a .tex file.")


def compile_pdf(source: Path) -> Path:
    """Compiles in the folder of `source`. TeX may run no program, and touch no file outside that folder."""
    command = [
        tex_engine(),
        "-no-shell-escape",
        "-interaction=batchmode",
        "-halt-on-error",
        f"./{source.name}",
    ]
    environment = {**os.environ, "openin_any": "p", "openout_any": "p"}
    for _ in range(2):  # a long table finds its widths in the first pass
        try:
            run = subprocess.run(
                command, cwd=source.parent, env=environment, capture_output=True, timeout=TEX_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise DeriveError(f"pdflatex did not finish in {TEX_SECONDS} s. Write a .tex file.") from None
        if run.returncode:
            log = source.with_suffix(".log")
            errors = re.findall(
                r"^! (.*)", log.read_text(errors="replace") if log.exists() else "", re.MULTILINE
            )
            raise DeriveError(f"pdflatex failed: {(errors or ['no log'])[0]} Write a .tex file to see more.")
    return source.with_suffix(".pdf")
