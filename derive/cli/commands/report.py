import click

import derive
from derive.cli.arguments import model_argument, split_words, words_argument


@click.command("report")
@model_argument
@words_argument("[QUANTITY...] [NAME=VALUE...]")
@click.option("--out", required=True, metavar="FILE", help="A .tex file, or a .pdf if pdflatex is installed.")
@click.option("--limit", "limits", multiple=True, metavar="NAME=POINT", help="Expand each QUANTITY there.")
def command(model: str, words: tuple[str, ...], out: str, limits: tuple[str, ...]) -> None:
    """Write a model's derivation, expansions, checks and plots as one document.

    \b
    Example:
      derive report goerick --out goerick.tex
    """
    quantities, assignments = split_words(words)
    path = derive.load(model).report(out, *quantities, limits=limits, **assignments)
    click.echo(f"wrote {path}", err=True)
