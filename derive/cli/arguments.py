"""Arguments and options that several commands share."""

from collections.abc import Callable, Iterable
from typing import Any

import click
from click.shell_completion import CompletionItem

import derive
from derive.api.catalogue import models
from derive.core.errors import DeriveError, InputError


def complete_model(ctx: click.Context, parameter: click.Parameter, start: str) -> list[CompletionItem]:
    return [CompletionItem(name) for name in models() if name.startswith(start)] or [
        CompletionItem(start, "file")
    ]


def complete_word(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    """The model's quantities, and its parameters."""
    try:
        model = derive.load(ctx.params.get("model") or "")
    except DeriveError:
        return []
    words = [*model.quantities, *(f"{name}=" for name in model.parameters)]
    return [word for word in words if word.startswith(start)]


model_argument = click.argument("model", shell_complete=complete_model)
digits_option = click.option("--digits", type=int, help="Significant digits, in arbitrary precision.")
assume_option = click.option(
    "--assume", multiple=True, metavar="BOUNDS", help='Narrow a domain, as in "K>2".'
)


def words_argument(metavar: str) -> Callable[[Any], Any]:
    return click.argument("words", nargs=-1, metavar=metavar, shell_complete=complete_word)


def format_option(*formats: str) -> Callable[[Any], Any]:
    """`--format`, passed as `style`. The first is the default."""
    return click.option(
        "--format", "style", type=click.Choice(formats), default=formats[0], show_default=True
    )


def number_text(number: Any, error: float | None = None) -> str:
    """A float to 12 digits, or a SymPy Float whole, with the estimate of its error if there is one."""
    return (f"{number:.12g}" if isinstance(number, float) else str(number)) + (
        f"  (± {error:.0e})" if error else ""
    )


def split_words(words: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """The plain names among the words, and the NAME=VALUE assignments."""
    from derive.core.model_file import OPTIONS

    names: list[str] = []
    assignments: dict[str, str] = {}
    for word in words:
        name, equals, value = (part.strip() for part in word.partition("="))
        if not equals:
            names.append(name)
        elif not name or not value:
            raise InputError(f"cannot read {word!r}. Write NAME=VALUE, with no spaces around the sign.")
        elif name in OPTIONS:
            raise InputError(f"{name} is no parameter. Options start with two dashes; --help lists them.")
        elif assignments.setdefault(name, value) != value:
            raise InputError(f"{name} is assigned twice.")
    return names, assignments
