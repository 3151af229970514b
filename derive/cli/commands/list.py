import json

import click

import derive
from derive.cli.arguments import complete_model, format_option


@click.command("list")
@click.argument("model", required=False, shell_complete=complete_model)
@format_option("text", "json")
def command(model: str | None, style: str) -> None:
    """List the built-in models, or a model's quantities and parameters.

    \b
    Example:
      derive list scm-biases
    """
    if model is None:
        sections = {"Models": derive.models()}
    else:
        loaded = derive.load(model)
        definitions = {name: quantity.definition for name, quantity in loaded.quantities.items()}
        sections = {"Quantities": definitions, "Parameters": loaded.parameters}
    if style == "json":
        click.echo(json.dumps({title.lower(): rows for title, rows in sections.items()}))
        return
    formatter = click.HelpFormatter(max_width=110)
    for title, rows in sections.items():
        with formatter.section(title):
            formatter.write_dl(list(rows.items()), col_max=40)
    click.echo(formatter.getvalue(), nl=False)
