"""`python -m benchmarks [SECTION...]`, from the top of the repository."""

import os
import sys
from importlib import import_module
from time import monotonic

import click

SECTIONS = ("velocities", "trajectory", "series", "replica", "capacity", "audit", "verbs")


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option(
    "--peer",
    type=click.Path(exists=True, file_okay=False),
    help="The folder committee_learning of DimensionlessDynamicsSGD, built in place.",
)
def main(sections: tuple[str, ...], peer: str | None) -> None:
    """Time derive on one thread, beside its peers. Stops if an answer differs from a peer's."""
    os.environ.update(dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"))
    sys.path.extend([peer] if peer else [])
    for section in sections or SECTIONS:
        print(f"\n## {section}\n", flush=True)
        start = monotonic()
        import_module(f"benchmarks.{section}").main()
        click.echo(f"{section} took {monotonic() - start:.0f} s", err=True)


main()
