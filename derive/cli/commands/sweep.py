import re
from pathlib import Path

import click

import derive
from derive.cli.arguments import model_argument, split_words, words_argument
from derive.cli.tabular import report_failures, require_destinations, table_options, write_table


class _WithSignedWords(click.Command):
    """A formula may start with a minus sign, which would make it an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [f" {word}" if re.match(r"-[^-].", word) else word for word in args])


@click.command("sweep", cls=_WithSignedWords)
@model_argument
@words_argument("QUANTITY... NAME=RANGE...")
@table_options
@click.option("--x", "abscissa", metavar="COLUMN", help="Draw against this.  [default: the longest range]")
@click.option("--overlay", is_flag=True, help="Draw all quantities in one panel.")
def command(
    model: str,
    words: tuple[str, ...],
    out: Path | None,
    plot: Path | None,
    log: str | None,
    jobs: int | None,
    scheduler: str | None,
    abscissa: str | None,
    overlay: bool,
) -> None:
    """Evaluate quantities along a curve or on a grid.

    RANGE is START:STOP:COUNT, START:STOP:COUNT:log or a list such as 2,5,oo. Several ranges make a grid.
    QUANTITY may be an expression in quantities and parameters, and QUANTITY[NAME=VALUE] has assignments of
    its own. A point that fails is marked, and an interrupted sweep resumes when it is repeated.

    \b
    Example:
      derive sweep scm "K*convergence.lambda_opt" T=0.01:100:21:log K=2,5 --log xy --plot rate.png
    """
    from derive.api.results import require_abscissa
    from derive.numeric.executors import Workers

    quantities = [word.strip() for word in words if "=" not in word.partition("[")[0]]
    _, assignments = split_words(word for word in words if word.strip() not in quantities)
    require_destinations(plot, out)
    if abscissa is not None:
        abscissa = abscissa.strip()
        require_abscissa(abscissa, [*quantities, *assignments])
    table = derive.load(model).sweep_on(Workers(jobs, scheduler=scheduler), quantities, assignments)
    write_table(table, out)
    if plot is not None:
        table.plot(plot, abscissa, log, overlay)
    report_failures(table["status"], "points")
