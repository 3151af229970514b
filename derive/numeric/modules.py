"""Generated modules, loaded through the cache."""

import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import TYPE_CHECKING

from derive.core.errors import InputError, suggestion
from derive.core.family import Family
from derive.core.files import read_text, write_text
from derive.numeric.cache import cache_folder, cached

if TYPE_CHECKING:
    from codegen.program import Program

TARGETS = ("numpy", "numba", "mpmath")


def load_module(family: Family, target: str = "numpy") -> ModuleType:
    """The module that `derive generate` would write for a model."""
    return import_source(*module_text(family, target))


def module_text(family: Family, target: str) -> tuple[str, str]:
    return program_source(("program", family.fingerprint), lambda: program_of(family), target)


def program_of(family: Family) -> "Program":
    return cached(("program", family.fingerprint), family.program)


def program_source(key: object, build_program: Callable[[], "Program"], target: str) -> tuple[str, str]:
    """The source of a module, and its target: NumPy stands in for Numba where there are integrals."""
    if target not in TARGETS:
        raise InputError(f"unknown target {target!r}. {suggestion(target, TARGETS)}")
    if target == "numba" and find_spec("numba") is None:
        raise InputError("the numba target needs Numba. Install the extra `statmech-derive[fast]`.")

    def emit() -> tuple[str, str]:
        from codegen.library import Unsupported
        from codegen.module import module_source

        try:
            return module_source(build_program(), target), target
        except Unsupported as error:
            if target == "numba":
                return program_source(key, build_program, "numpy")
            raise InputError(f"cannot generate code: {error}") from None

    return cached(("source", key, target), emit)


def import_source(source: str, target: str) -> ModuleType:
    """The module with this source. Numba keeps its machine code beside a file, so that target gets one."""
    name = f"derive_module_{sha256(source.encode()).hexdigest()[:16]}"
    if name in sys.modules:
        return sys.modules[name]
    if target != "numba":
        return _execute(name, source, f"<{name}>")
    folder = cache_folder() / name
    for _ in range(2):
        with suppress(Exception):  # damaged machine code can raise anything
            return _execute(name, source, _saved(source, folder / f"{name}.py"))
        shutil.rmtree(folder, ignore_errors=True)
    with TemporaryDirectory() as scratch:
        return _execute(name, source, _saved(source, Path(scratch, f"{name}.py")))


def _saved(source: str, path: Path) -> str:
    """An intact file is left alone, because Numba recompiles when its date changes."""
    if not path.exists() or read_text(path, len(source)) != source:
        write_text(path, source)
    return str(path)


def _execute(name: str, source: str, filename: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = filename
    try:
        exec(compile(source, filename, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module
