"""The errors that reach users. Each message names the cause and the place."""

from collections.abc import Iterable
from difflib import get_close_matches


class DeriveError(Exception):
    """The work could not be done, although the input was well formed."""

    exit_status = 1


class InputError(DeriveError, ValueError):
    """The input is malformed, outside its domain or past a limit."""

    exit_status = 2


class NoSolution(DeriveError):
    """There is no such solution, or the solver did not converge to one."""


class Undecided(DeriveError):
    """A sign or a branch does not follow from the domains."""


def suggestion(name: str, choices: Iterable[str], otherwise: str | None = None) -> str:
    """The sentence that follows "unknown name": the nearest right one, else `otherwise` or all of them."""
    known = sorted(choices)
    nearest = [choice for choice in known if name.lower() in (choice.lower(), choice.rpartition(".")[2])]
    if nearest := nearest or get_close_matches(name, known, n=1):
        return f"Did you mean {' or '.join(map(repr, nearest))}?"
    return otherwise or f"Choose from: {', '.join(known)}."
