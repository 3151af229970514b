from math import isnan
from pathlib import Path
from typing import Any

import click

import derive
from derive.cli.arguments import model_argument, split_words, words_argument
from derive.cli.tabular import FILE, report_failures, require_destinations, table_options, write_table
from derive.core.errors import InputError


@click.command("run", context_settings={"show_default": True})
@model_argument
@words_argument("NAME=VALUE...")
@click.option("--until", type=float, required=True, metavar="ALPHA", help="The end; for moments, in steps.")
@table_options
@click.option("--summary", is_flag=True, help="One row per run, with the plateau and the convergence time.")
@click.option("--seed", metavar="N", help="Of the random start and the simulation.  [default: 0]")
@click.option("--state", type=FILE, help="Read assignments from this TOML file.")
@click.option("--save-state", type=FILE, help="Write the last state, for --state.")
@click.option("--simulate", type=int, metavar="N", help="Also train real networks of N inputs.")
@click.option("--repeats", default=1, help="Simulated networks to average over.")
@click.option("--reduced", is_flag=True, help="Keep to the symmetric ansatz, at a cost independent of K.")
@click.option("--points", default=501, help="Rows of the table.")
@click.option(
    "--tolerance", type=float, help="Relative error of each step.  [default: 1e-10; 1e-8 for quadrature]"
)
@click.option("--threshold", default=1e-8, help="The error at which a run has converged.")
@click.option("--target", type=click.Choice(["auto", "numpy", "numba"]), default="auto")
def command(
    model: str,
    words: tuple[str, ...],
    out: Path | None,
    plot: Path | None,
    log: str | None,
    jobs: int | None,
    scheduler: str | None,
    summary: bool,
    seed: str | None,
    state: Path | None,
    save_state: Path | None,
    **options: Any,
) -> None:
    """Integrate the learning dynamics.

    The teacher (T, rho, u) and the start (Q, R, theta, v) take a number, a list, or a formula in the unit
    n or i. What is not given of the start is drawn at random. A range, as in `sweep`, makes an ensemble.

    \b
    Example:
      derive run scm-biases K=2 eta=2 rho=[-0.1,0.1] Q=[0.1,0.2] theta=[0,0.5] --until 300 --plot run.png
    """
    from derive.api.trajectories import Diverged, Run
    from derive.numeric.executors import Workers
    from derive.numeric.trajectory import RunOptions

    names, assignments = split_words([*words, *([f"seed={seed}"] if seed else [])])
    if names:
        raise InputError(f"cannot read {names[0]!r}. Write NAME=VALUE, and put a list with spaces in quotes.")
    require_destinations(plot, out, save_state)
    run_options, failure = RunOptions(log_time="x" in (log or "") and not summary, **options), None
    try:
        result = derive.load(model).run_on(
            Workers(jobs, scheduler=scheduler), run_options, assignments, state
        )
    except Diverged as diverged:
        result, failure = diverged.run, diverged
    if isinstance(result, Run):
        _write_run(result, summary, out, save_state)
    else:
        report_failures(result.summary["status"], "runs")
        write_table(result.summary if summary else result, out)
    if plot is not None:
        (result.summary if summary and not isinstance(result, Run) else result).plot(plot, log=log)
    if failure:
        raise failure
    if save_state and not isinstance(result, Run):
        raise InputError("--save-state was not written: an ensemble has no single last state.")


def _write_run(run: Any, summary: bool, out: Path | None, save_state: Path | None) -> None:
    from derive.api.results import Table

    write_table(Table({name: [value] for name, value in run.summary.items()}) if summary else run, out)
    if save_state:
        run.save_state(save_state)
    for note in run.trajectory.notes:
        click.echo(note, err=True)
    for name, value in () if summary or run.trajectory.divergence else run.summary.items():
        click.echo(
            f"{name.replace('_', ' ')}: {'none in this run' if isnan(value) else f'{value:.6g}'}", err=True
        )
