import json

import click

import derive
from derive.cli.arguments import (
    digits_option,
    format_option,
    model_argument,
    number_text,
    split_words,
    words_argument,
)


@click.command("eval")
@model_argument
@words_argument("QUANTITY... NAME=VALUE...")
@digits_option
@format_option("text", "json")
def command(model: str, words: tuple[str, ...], digits: int | None, style: str) -> None:
    """Evaluate quantities, solving what is implicit.

    \b
    Example:
      derive eval scm convergence.eta_max K=3 T=1 --digits 30
    """
    from derive.api.evaluating import as_number

    values = derive.load(model).values(*split_words(words), digits)
    numbers = {name: as_number(name, value, digits) for name, value in values.items()}
    if style == "json":
        click.echo(json.dumps(numbers, default=str))
        return
    for name, number in numbers.items():
        click.echo(f"{name} = {number_text(number, values[name].error)}")
