from pathlib import Path

import click

from derive.api.catalogue import TEMPLATES, new_model


@click.command("new")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@click.option(
    "--kind",
    type=click.Choice(sorted(path.stem for path in TEMPLATES.glob("*.toml"))),
    default="online",
    show_default=True,
)
def command(file: Path, kind: str) -> None:
    """Write a commented model file to start from.

    \b
    Example:
      derive new my-model.toml --kind replica
    """
    path = file if file.suffix else file.with_name(f"{file.name}.toml")
    new_model(path, kind)
    click.echo(f"Wrote {path}")
