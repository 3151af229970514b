from pathlib import Path

import click

import derive
from derive.cli.arguments import model_argument, split_words, words_argument
from derive.cli.tabular import out_option, require_destinations, write_table
from derive.core.errors import InputError


@click.command("construct")
@model_argument
@words_argument("ALGORITHM NAME=VALUE...")
@out_option
def command(model: str, words: tuple[str, ...], out: Path | None) -> None:
    """Trace a constructive algorithm: each unit's load, bias and errors.

    ALGORITHM is tiling, upstart2a, upstart2b, upstart3a or upstart3b. Give K for the network at its
    capacity, or alpha for the network that this many patterns per input need.

    \b
    Example:
      derive construct spherical-rs upstart3a K=5 kappa=0.5
    """
    names, assignments = split_words(words)
    if len(names) != 1:
        raise InputError("name one algorithm, such as tiling.")
    require_destinations(None, out)
    write_table(derive.load(model).construct(names[0], **assignments), out)
