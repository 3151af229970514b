import json

import click

from derive.cli.arguments import (
    assume_option,
    digits_option,
    format_option,
    number_text,
    split_words,
    words_argument,
)
from derive.core.errors import InputError


# An integrand may start with a minus sign.
@click.command("average", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("text")
@words_argument("[NAME=VALUE]...")
@click.option("--over", required=True, metavar="X,Y", help="The Gaussian fields.")
@click.option(
    "--cov", metavar="MATRIX", help='Their covariance, as in "[[1,c],[c,1]]". Default: the identity.'
)
@click.option("--mean", metavar="VECTOR", help='Their mean, as in "[m,0]". Default: zero.')
@click.option("--steps", is_flag=True, help="Name the identities that were used.")
@digits_option
@assume_option
@format_option("text", "latex", "json")
def command(
    text: str,
    words: tuple[str, ...],
    over: str,
    cov: str | None,
    mean: str | None,
    steps: bool,
    digits: int | None,
    assume: tuple[str, ...],
    style: str,
) -> None:
    """Average an expression over jointly Gaussian fields.

    \b
    Example:
      derive average "erf(x)*erf(y)" --over x,y --cov "[[1,c],[c,1]]"
    """
    from derive.api.averaging import explain_average
    from derive.api.evaluating import as_number
    from derive.core.forms import ClosedForm
    from derive.numeric.values import value_at
    from derive.render.latex import equation
    from derive.render.text import to_json, to_text

    stray, assignments = split_words(words)
    if stray:
        raise InputError(f"unexpected {stray[0]!r}. Put the integrand in quotes, and write NAME=VALUE.")
    result, identities = explain_average(text, over, cov, mean, assume, assignments)
    value = None if result.free_symbols else value_at(ClosedForm(result), {}, digits)
    number = value and as_number("the average", value, digits)
    if style == "json":
        click.echo(json.dumps({"expression": to_json(result), "value": number}, default=str))
        return
    for identity in identities if steps else ():
        click.echo(f"{'%' if style == 'latex' else '#'} {identity.value}")
    click.echo(equation("", result) if style == "latex" else to_text(result))
    if style == "text" and value is not None and not result.is_Integer:
        click.echo(f"= {number_text(number, value.error)}")
