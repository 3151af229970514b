import json
from pathlib import Path

import click

import derive
from derive.cli.arguments import assume_option, complete_model, format_option, split_words, words_argument
from derive.core.errors import InputError


@click.command("expand")
@click.argument("model", required=False, shell_complete=complete_model)
@words_argument("[QUANTITY] [NAME=VALUE...]")
@click.option("--limit", "limits", multiple=True, metavar="NAME=POINT", help="T=0, K=oo, or x=1- from below.")
@click.option("--terms", default=4, show_default=True, help="How many non-zero terms.")
@click.option("--expr", metavar="TEXT", help="Any expression, in place of MODEL and QUANTITY.")
@assume_option
@click.option("--confirm/--no-confirm", default=True, help="Check the remainder numerically (the default).")
@click.option("--plot", type=Path, metavar="FILE", help="Draw the exact curve against the truncations.")
@click.option("--generate", type=Path, metavar="FILE", help="Write the series as a checked NumPy module.")
@click.option("--measure", is_flag=True, help="Derive nothing: print the local exponent at each decade.")
@click.option("--decades", default=8, show_default=True, help="How far --measure goes.")
@click.option("--timeout", default=60.0, show_default=True, help="Seconds after which to give up.")
@format_option("text", "latex", "json")
def command(
    model: str | None,
    words: tuple[str, ...],
    limits: tuple[str, ...],
    terms: int,
    expr: str | None,
    assume: tuple[str, ...],
    confirm: bool,
    plot: Path | None,
    generate: Path | None,
    measure: bool,
    decades: int,
    timeout: float,
    style: str,
) -> None:
    """Expand a quantity in a limit, with exact coefficients.

    Several limits are taken in the order given, and all but the last keep their leading term.
    QUANTITY may be an expression in quantities.

    \b
    Example:
      derive expand scm convergence.eta_max --limit T=0 --terms 5
    """
    from derive.api.expanding import expand_expression
    from derive.render.plots import require_format

    if plot:
        require_format(plot)
    names, assignments = split_words([model, *words] if model else [])
    if len(names) != (2 if expr is None else 0) or (measure and expr is not None):
        raise InputError(
            "name a model and one quantity, or give --expr alone. `derive expand --help` has an example."
        )
    if measure:
        rows = derive.load(names[0]).power_law(names[1], limits, decades, timeout, **assignments)
        _print_exponents(rows, style)
        return
    if expr is None:
        series = derive.load(names[0]).expansion(
            names[1], assignments, limits, terms, confirm, assume, timeout
        )
    else:
        series = expand_expression(expr, assignments, limits, terms, confirm, assume, timeout)
    click.echo(
        json.dumps(series.json()) if style == "json" else series.latex() if style == "latex" else series
    )
    if series.rates:
        click.echo(series.confirmation(), err=style != "text")
    if plot:
        series.plot(plot)
        click.echo(f"wrote {plot}", err=True)
    if generate:
        worst = max(row.error for row in series.generate(generate).checks)
        click.echo(f"wrote {generate}: it agrees with mpmath to {worst:.0e}", err=True)


def _print_exponents(rows: list, style: str) -> None:
    if style == "json":
        click.echo(
            json.dumps([{"at": float(r.at), "value": float(r.value), "exponent": r.exponent} for r in rows])
        )
        return
    click.echo(f"{'at':>10}  {'value':>20}  measured exponent")
    for row in rows:
        exponent = "" if row.exponent is None else f"{row.exponent:.4f}"
        click.echo(f"{float(row.at):>10.10g}  {float(row.value):>20.12g}  {exponent}".rstrip())
