"""Derived results, kept in the user's cache folder.

The key covers the caller's own key, the toolkit's source and the libraries' versions. An entry carries
a checksum, so a damaged one is rebuilt. A cache that cannot be written only costs time.
"""

import io
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import flint
import mpmath
import sympy
from platformdirs import user_cache_path

import codegen
from codegen.program import summed
from derive.core.errors import InputError
from derive.core.files import replacing

Result = TypeVar("Result")
Method = TypeVar("Method", bound=Callable[..., Any])

_DIGEST_BYTES = sha256().digest_size
_remembered: dict[Path, Any] = {}


def cache_folder() -> Path:
    return Path(os.environ.get("DERIVE_CACHE_DIR") or user_cache_path("derive")) / _toolkit_digest()


def cached(key: object, build: Callable[[], Result]) -> Result:
    """`build()`, computed once for each `repr(key)`. The result must pickle."""
    path = cache_folder() / sha256(repr(key).encode()).hexdigest()[:32]
    if path not in _remembered:
        payload = read_entry(path)
        _remembered[path] = store_entry(path, build()) if payload is None else pickle.loads(payload)
    return cast(Result, _remembered[path])


def derived(function: Method) -> Method:
    """Caches a method, or a function whose first argument has a `fingerprint`, by its arguments."""

    @wraps(function)
    def lookup(owner: Any, *arguments: Any) -> Any:
        key = (function.__module__, function.__qualname__, owner.fingerprint, arguments)
        return cached(key, lambda: function(owner, *arguments))

    return cast(Method, lookup)


@cache
def _toolkit_digest() -> str:
    digest = sha256(repr((sys.version, sympy.__version__, mpmath.__version__, flint.__version__)).encode())
    for package in (Path(__file__).parents[1], Path(codegen.__file__).parent):
        for source in sorted(package.rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def read_entry(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    payload = stored[_DIGEST_BYTES:]
    return payload if sha256(payload).digest() == stored[:_DIGEST_BYTES] else None


def store_entry(path: Path, result: Result) -> Result:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(result)
    with suppress(InputError), replacing(path) as scratch:
        scratch.write_bytes(sha256(buffer.getvalue()).digest() + buffer.getvalue())
    return result


class _Pickler(pickle.Pickler):
    """Stored expressions are in canonical order already; sorting them again would slow a warm run."""

    def reducer_override(self, node: Any) -> Any:
        if isinstance(node, sympy.Add | sympy.Mul | sympy.Pow | sympy.Function):
            return _unevaluated, (type(node), node.args)
        if isinstance(node, sympy.Sum):
            return summed, node.args
        return NotImplemented


def _unevaluated(kind: type, arguments: tuple[sympy.Expr, ...]) -> sympy.Expr:
    return kind(*arguments, evaluate=False)
