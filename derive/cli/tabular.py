"""Options and output of the commands that produce a table and a figure."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from derive.core.errors import InputError

FILE = click.Path(dir_okay=False, path_type=Path)
out_option = click.option("--out", type=FILE, help="Write the CSV here, and not to standard output.")
_OPTIONS = (
    out_option,
    click.option("--plot", type=FILE, help="Draw a figure: .png, .pdf or .svg."),
    click.option("--log", type=click.Choice(["x", "y", "xy", "none"]), help="Logarithmic axes."),
    click.option("--jobs", type=int, help="Local processes.  [default: one per core, if the work is long]"),
    click.option("--scheduler", metavar="ADDRESS", help="Compute on the Dask cluster at this address."),
)


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def require_destinations(plot: Path | None, *others: Path | None) -> None:
    """Fails before the work, and not after it."""
    from derive.render.plots import require_format

    if plot is not None:
        require_format(plot)
    paths = [path for path in (plot, *others) if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("two outputs have the same file. Give each its own.")
    for path in paths:
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"cannot write {path}: {folder} is not a folder that can be written.")


def write_table(table: Any, out: Path | None) -> None:
    if out is None:
        click.echo(table.csv(), nl=False)
    else:
        table.write(out)


def report_failures(status: Any, noun: str) -> None:
    from derive.api.results import OK

    if failed := [message for message in status if message != OK]:
        click.echo(
            f"{len(failed)} of {len(status)} {noun} failed, and are marked. The first: {failed[0]}", err=True
        )
