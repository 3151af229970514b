"""A Numba type for eight floats in one vector register, so that no loop depends on LLVM's auto-vectoriser.

Plain numbers are spread over all lanes where they meet it. A truth value is 1.0 or 0.0 in each lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

WIDTH = 8
VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
inlined = njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def primitive(result: Any) -> Callable[[Any], Any]:
    """Makes `build(context, builder, kinds, values)`, which emits LLVM code, callable from compiled code."""

    def declare(build: Any) -> Any:
        _declare(build, build, result, [(types.VarArg(types.Any),)], lambda kinds: True)
        return build

    return declare


def _declare(function: Any, build: Any, result: Any, patterns: Any, accepts: Any) -> None:
    class Typing(AbstractTemplate):
        key = function

        def generic(self, kinds: Any, _: Any) -> Any:
            return result(*kinds) if accepts(kinds) else None

    infer_global(function, types.Function(Typing))
    for pattern in patterns:
        lower_builtin(function, *pattern)(lambda c, b, signature, values: build(c, b, signature.args, values))


def vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, Lanes):
        return value
    first = builder.insert_element(VECTOR(None), context.cast(builder, value, kind, types.float64), lane(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def lane(n: int) -> Any:
    return ir.IntType(32)(n)


def joined(builder: Any, scalars: list[Any]) -> Any:
    result = VECTOR(None)
    for n, scalar in enumerate(scalars):
        result = builder.insert_element(result, scalar, lane(n))
    return result


def _on_vectors(build: Any) -> Any:
    return lambda c, b, kinds, values: build(
        b, *(vector(c, b, *pair) for pair in zip(kinds, values, strict=True))
    )


def vectorised(build: Any) -> Any:
    """A function of lanes, from `build(builder, *vectors)`."""
    return primitive(Lanes())(_on_vectors(build))


def instruction(name: str) -> Any:
    """One of LLVM's vector intrinsics."""

    def build(builder: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(VECTOR, [VECTOR] * len(operands))
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), operands
        )

    return build


def lane_by_lane(function: Any) -> Any:
    """A function of lanes that calls a scalar function for each."""

    def build(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
        scalar = context.get_function(function, types.float64(*[types.float64] * len(values)))
        vectors = [vector(context, builder, *pair) for pair in zip(kinds, values, strict=True)]
        rows = ([builder.extract_element(x, lane(n)) for x in vectors] for n in range(WIDTH))
        return joined(builder, [scalar(builder, row) for row in rows])

    return primitive(Lanes())(build)


def polynomial(*coefficients: float) -> Any:
    """The polynomial with these coefficients in rising powers. Its even and odd halves run side by side."""

    def horner(builder: Any, x: Any, rising: Any) -> Any:
        value = VECTOR([rising[-1]] * WIDTH)
        for coefficient in rising[-2::-1]:
            value = instruction("fmuladd")(builder, value, x, VECTOR([coefficient] * WIDTH))
        return value

    def build(builder: Any, x: Any) -> Any:
        even, odd = (horner(builder, builder.fmul(x, x), coefficients[start::2]) for start in (0, 1))
        return instruction("fmuladd")(builder, odd, x, even)

    return vectorised(build)


def _is_true(builder: Any, x: Any) -> Any:
    return builder.fcmp_ordered("!=", x, VECTOR(None))


_COMPARISONS = dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=")


def _declare_operators() -> None:
    def arithmetic(name: str) -> Any:
        return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])

    def comparison(op: str) -> Any:
        return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(op, a, b), VECTOR)

    def logic(name: str) -> Any:
        return lambda b, x, y: b.uitofp(getattr(b, name)(_is_true(b, x), _is_true(b, y)), VECTOR)

    builds = {
        **{name: arithmetic(f"f{name[-3:]}") for name in ("add", "iadd", "sub", "mul", "truediv")},
        **{name: comparison(op) for name, op in _COMPARISONS.items()},
        **{name: logic(name) for name in ("and_", "or_")},
        "neg": lambda builder, a: builder.fneg(a),
    }
    others = (types.Number, types.Boolean)
    patterns = [(Lanes,), (Lanes, Lanes), *((Lanes, x) for x in others), *((x, Lanes) for x in others)]
    for name, build in builds.items():
        _declare(
            getattr(operator, name), _on_vectors(build), Lanes(), patterns, lambda kinds: Lanes() in kinds
        )


_declare_operators()
lanes = vectorised(lambda builder, x: x)
where = vectorised(lambda builder, test, a, b: builder.select(_is_true(builder, test), a, b))


@primitive(types.boolean)
def any_lane(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    bits = builder.bitcast(_is_true(builder, values[0]), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))
