import click

import derive
from derive.cli.arguments import complete_model, model_argument, split_words, words_argument


@click.command("diff")
@model_argument
@click.argument("other", shell_complete=complete_model)
@words_argument("[QUANTITY]... [NAME=VALUE]...")
def command(model: str, other: str, words: tuple[str, ...]) -> None:
    """Show which derived terms change between two models.

    \b
    Example:
      derive diff scm abp reduced.dR
    """
    from derive.render.text import to_text

    quantities, assignments = split_words(words)
    for name, change in derive.load(model).diff(derive.load(other), *quantities, **assignments).items():
        through = f", through {' and '.join(change.kernels)}" if change.kernels else ""
        click.echo(f"{name}: {'changed' if change else 'the same'}{through}")
        for mark, colour, terms in (("<", "red", change.removed), (">", "green", change.added)):
            for term in terms:
                click.secho(f"  {mark} " + to_text(term).replace("\n", "\n    "), fg=colour)
