"""Sums over indices in every target, against einsum."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sympy import IndexedBase, KroneckerDelta, Mul, Sum, asin, exp, sqrt, symbols

from codegen.check import is_within_reach
from codegen.library import Unsupported
from codegen.module import module_source
from codegen.program import Argument, Distinct, Output, Program, Routine
from derive.core.special import GaussianIntegral
from derive.numeric.modules import import_source

i, j, k, l, p, n, m, K, M, c = symbols("i j k l p n m K M c")
Q, R, v = map(IndexedBase, "QRv")
ARGUMENTS = (Argument(Q.label, (K, K), True), Argument(R.label, (K, M)), Argument(v.label, (K,)), Argument(c))


def over(body, *indices):
    return Sum(body, *((index, 1, M if index in (n, m) else K) for index in indices))


def compiled(target, *outputs):
    return import_source(
        module_source(Program("", (Routine("f", "", ARGUMENTS, outputs),)), target), target
    ).f


def state(K, M, seed=0):
    generator = np.random.default_rng(seed)
    Q = generator.uniform(-0.4, 0.4, (K, K))
    return dict(Q=Q + Q.T, R=generator.uniform(-1, 1, (K, M)), v=generator.uniform(0.5, 1, K), c=0.7)


SQUARE = ((i, K), (j, K))
OUTPUTS = (
    Output("a", over(asin(c * Q[k, l] * v[k] * v[l] * Q[i, j]), k, l), SQUARE, symmetric=True),
    Output("b", over(Q[i, k] * R[k, m] * exp(R[i, m]) * R[k, n], k, m) / sqrt(K), ((i, K), (n, M))),
    Output("d", over(Distinct(i, k) / (v[i] - v[k]) + KroneckerDelta(i, k) * v[k], k), ((i, K),)),
    Output("e", over(Q[i, k] * Q[j, l] * R[k, n] * R[l, n] * v[p], k, l, p, n) + Q[i, j], SQUARE, True),
    Output("g", over(Q[k, l] * Q[l, p] * Q[p, k], k, l, p) + M * c),
)


def expected(Q, R, v, c):
    with np.errstate(divide="ignore"):
        inverses = np.where(np.eye(len(v)), 0, 1 / np.subtract.outer(v, v))
    return (
        np.arcsin(c * np.einsum("kl,k,l,ij->ijkl", Q, v, v, Q)).sum(axis=(2, 3)),
        np.einsum("ik,km,im,kn->in", Q, R, np.exp(R), R) / np.sqrt(len(Q)),
        inverses.sum(axis=1) + v,
        Q @ R @ R.T @ Q * v.sum() + Q,
        np.trace(Q @ Q @ Q) + R.shape[1] * c,
    )


@pytest.fixture(scope="module", params=["numpy", "numba", "mpmath"])
def function(request):
    pytest.importorskip(request.param)
    return compiled(request.param, *OUTPUTS)


@given(K=st.integers(1, 4), M=st.integers(1, 3), seed=st.integers(0, 99))
@settings(max_examples=12)
def test_sums_agree_with_einsum(function, K, M, seed):
    keywords = state(K, M, seed)
    for computed, wanted in zip(function(**keywords), expected(**keywords), strict=True):
        assert np.asarray(computed, dtype=float) == approx(wanted, rel=1e-12, abs=1e-13)


def test_sums_that_need_several_blocks():
    keywords = state(37, 19)
    computed = compiled("numpy", *OUTPUTS[:3])(**keywords)
    for ours, wanted in zip(computed, expected(**keywords)[:3], strict=True):
        assert ours == approx(wanted, rel=1e-11, abs=1e-11)


FACTORS = {
    "ik": Q[i, k],
    "kl": Q[k, l],
    "jl": Q[j, l],
    "kn": R[k, n],
    "in": R[i, n],
    "l": v[l],
    "ij": Q[i, j],
}


@given(st.lists(st.lists(st.sampled_from([*FACTORS]), min_size=1, max_size=4), min_size=1, max_size=3))
def test_any_sum_of_products_is_a_contraction(terms):
    """Indices that a term lacks are summed too, which multiplies it by their size."""
    keywords = state(3, 2)
    total = over(sum(Mul(*map(FACTORS.get, term)) for term in terms), k, l, n)
    wanted = sum(
        np.einsum(
            f"{','.join(term)},ijkln->ij",
            *(keywords[FACTORS[factor].base.name] for factor in term),
            np.ones((3, 3, 3, 3, 2)),
        )
        for term in terms
    )
    assert compiled("numpy", Output("total", total, SQUARE))(**keywords) == approx(wanted, abs=1e-12)


@pytest.mark.parametrize("indices, reachable", [((k, l), True), ((k, l, p), False)])
def test_deep_sums_of_double_integrals_are_beyond_the_check(indices, reachable):
    s, t = symbols("s t")
    term = GaussianIntegral(GaussianIntegral(exp(s * t * Mul(*(v[index] for index in indices))), s), t)
    routine = Routine("f", "", ARGUMENTS, (Output("total", over(term, *indices)),))
    assert is_within_reach(Program("", (routine,))) is reachable


def test_a_sum_inside_a_function_is_refused():
    with pytest.raises(Unsupported, match="inside a function"):
        compiled("numpy", Output("total", over(exp(over(Q[k, l], l)), k)))
