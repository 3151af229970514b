import json
from dataclasses import asdict
from math import isfinite

import click

import derive
from derive.cli.arguments import format_option, model_argument
from derive.cli.commands.generate import target_option
from derive.core.errors import DeriveError


@click.command("check")
@model_argument
@target_option
@click.option("--seed", type=int, default=0, show_default=True, help="Picks the points.")
@format_option("text", "json")
def command(model: str, target: str, seed: int, style: str) -> None:
    """Check a model's module against mpmath, and against its defining integrals.

    \b
    Example:
      derive check scm-biases
    """
    rows = derive.load(model).check(target, seed)
    if style == "json":
        errors = [{"error": row.error if isfinite(row.error) else None, "passed": row.passed} for row in rows]
        click.echo(json.dumps([asdict(row) | error for row, error in zip(rows, errors, strict=True)]))
    else:
        table = [("output", "against", "points", "worst error", "tolerance", "")] + [
            (
                r.subject,
                r.against,
                str(r.points),
                f"{r.error:.1e}",
                f"{r.tolerance:.0e}",
                "ok" if r.passed else "FAILED",
            )
            for r in rows
        ]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for cells in table:
            click.echo("  ".join(map(str.ljust, cells, widths)).rstrip())
    if failed := sum(not row.passed for row in rows):
        raise DeriveError(f"{failed} of {len(rows)} checks failed.")
