import click

import derive
from derive.cli.arguments import assume_option, format_option, model_argument, split_words, words_argument


@click.command("show")
@model_argument
@words_argument("[QUANTITY]... [NAME=VALUE]...")
@click.option("--steps", is_flag=True, help="Show how each is derived.")
@assume_option
@format_option("text", "latex", "json")
def command(model: str, words: tuple[str, ...], steps: bool, assume: tuple[str, ...], style: str) -> None:
    """Show derived equations: those named, or the model's main ones.

    \b
    Example:
      derive show abp reduced.dR --format latex
    """
    from derive.render.displays import as_json, as_latex, as_text

    displays = derive.load(model).displays(*split_words(words), assume, steps)
    click.echo(
        as_json(displays)
        if style == "json"
        else as_latex(displays)
        if style == "latex"
        else as_text(displays)
    )
