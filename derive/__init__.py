"""Symbolic-numeric derivations for the statistical mechanics of learning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from derive.core.errors import DeriveError, InputError, NoSolution, Undecided

if TYPE_CHECKING:
    from derive.api.averaging import average
    from derive.api.catalogue import models
    from derive.api.expanding import expand
    from derive.api.model import Model, load

__version__ = "0.1.0"
__all__ = [
    "DeriveError",
    "InputError",
    "Model",
    "NoSolution",
    "Undecided",
    "average",
    "expand",
    "load",
    "models",
]

# Imported on first use, so that `derive --help` does not wait for SymPy.
_HOMES = {
    "average": "averaging",
    "expand": "expanding",
    "load": "model",
    "Model": "model",
    "models": "catalogue",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'derive' has no attribute {name!r}")
    return getattr(import_module(f"derive.api.{_HOMES[name]}"), name)
