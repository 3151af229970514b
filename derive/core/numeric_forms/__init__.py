"""The numeric forms of the special functions, for each target of `codegen`.

These modules use nothing else of the toolkit, because their source is copied into generated modules.
"""

from codegen import library

_MODULES = {
    "math": ["floats"],
    "mpmath": ["precise", "precise_quadrature"],
    "numpy": ["tails", "quadrature", "orthants"],
    "numba": ["lanes"],
    "other rules": ["other_rules"],
}


def register() -> None:
    modules = {target: [f"{__name__}.{name}" for name in names] for target, names in _MODULES.items()}
    library.register(modules, rules=f"{__name__}.rewrites")
