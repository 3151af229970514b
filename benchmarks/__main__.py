"""`python -m benchmarks [NAME...]`, from the top of the repository."""

import os
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import click

NAMES = [module.name for module in iter_modules([str(Path(__file__).parent)]) if module.name[0] != "_"]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option(
    "--peer",
    type=click.Path(exists=True, file_okay=False),
    help="The folder committee_learning of DimensionlessDynamicsSGD, built in place.",
)
def main(names: tuple[str, ...], peer: str | None) -> None:
    """Time derive on one thread, beside its peers. Stops if an answer differs from a peer's."""
    os.environ.update(dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"))
    sys.path.extend([peer] if peer else [])
    for name in names or NAMES:
        print(f"\n## {name}\n", flush=True)
        import_module(f"benchmarks.{name}").main()


main()
