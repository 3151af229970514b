import json
from os.path import isfile
from pathlib import Path

import click

import derive
from derive.cli.arguments import assume_option, complete_model, format_option, split_words, words_argument
from derive.core.errors import InputError


@click.command("verify")
@words_argument("FILE... [NAME=VALUE...]")
@click.option("--model", shell_complete=complete_model, help="The model that the equations are about.")
@assume_option
@format_option("text", "json")
def command(words: tuple[str, ...], model: str | None, assume: tuple[str, ...], style: str) -> None:
    """Check each displayed equation of a LaTeX or Markdown file.

    An equation is matched to a quantity by its left side, or by a comment before it such as
    "% derive: convergence.eta_max --limit K=oo". The exit status is 0 only when nothing was refuted,
    undecided or unreadable.

    \b
    Example:
      derive verify appendix.tex --model scm
    """
    from derive.api.verifying import verdicts
    from derive.core.files import read_text
    from derive.verify.verdicts import summary

    missing, assignments = split_words(word for word in words if not isfile(word))
    files = [Path(word) for word in words if word in missing or isfile(word)]
    if not files:
        raise InputError("name a LaTeX or Markdown file to verify.")
    loaded = derive.load(model) if model else None
    texts = {path: read_text(path) for path in files}
    found = []
    for path, text in texts.items():
        for verdict in verdicts(text, path, loaded, limit=None, assume=assume, **assignments):
            found.append(verdict)
            if style == "text":
                click.echo(verdict)
    if style == "json":
        click.echo(json.dumps([verdict.as_json() for verdict in found], indent=1))
    click.echo(summary(found), err=style == "json")
    if not model and all(verdict.verdict == "unchecked" for verdict in found):
        click.echo("derive: nothing was checked. Name the model with --model.", err=True)
    raise SystemExit(int(any(verdict.failed for verdict in found)))
