from pathlib import Path

import click

import derive
from derive.cli.arguments import complete_model
from derive.core.errors import InputError

target_option = click.option(
    "--target", type=click.Choice(["numpy", "numba"]), default="numpy", show_default=True
)


@click.command("generate")
@click.argument("models", nargs=-1, required=True, metavar="MODEL...", shell_complete=complete_model)
@click.option("--out", type=click.Path(path_type=Path), default=".", metavar="DIR", help="[default: here]")
@target_option
@click.option("--no-check", is_flag=True, help="Write the modules without checking them.")
def command(models: tuple[str, ...], out: Path, target: str, no_check: bool) -> None:
    """Write standalone numeric modules, after checking them.

    \b
    Example:
      derive generate scm spherical-rs --out modules
    """
    planned: dict[Path, derive.Model] = {}
    for model in map(derive.load, models):
        path = model.destination(out)
        if planned.setdefault(path, model).family.fingerprint != model.family.fingerprint:
            raise InputError(f"two different models would be written to {path}. Rename one.")
    for model in planned.values():
        written = model.generate(out, target, check=not no_check)
        if written.target != target:
            click.echo(
                f"{model.name}: its integrals have no {target} form, so the module uses NumPy.", err=True
            )
        worst: dict[str, float] = {}
        for row in written.checks:
            worst[row.against] = max(row.error, worst.get(row.against, 0.0))
        agreement = "; with ".join(f"{against} to {error:.0e}" for against, error in worst.items())
        click.echo(f"{written.path}: {f'agrees with {agreement}' if worst else 'not checked'}")
