import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, Symbol, oo

from derive import InputError
from derive.core.domains import COUNT, Domains
from derive.numeric.ranges import split_ranges

DOMAINS = Domains({Symbol("K"): COUNT})


def values(name, text):
    return list(split_ranges({name: text}, DOMAINS)[0].axes[0].values)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("T", "0.1:0.3:3", [Rational(n, 10) for n in (1, 2, 3)]),
        ("T", "100 : 0.01 : 5 : LOG", [100, 10, 1, Rational(1, 10), Rational(1, 100)]),
        ("T", "1, 1/3, oo", [1, Rational(1, 3), oo]),
        ("T", "[2]", [2]),
        ("T", np.array([0.1, 2]), [Rational(1, 10), 2]),
        ("K", "2:5", [2, 3, 4, 5]),
        ("K", "1:4:9:log", [1, 2, 3, 4]),
        ("K", range(2, 4), [2, 3]),
    ],
)
def test_ranges_are_exact(name, text, expected):
    assert values(name, text) == expected


@given(st.floats(1e-30, 1e-1), st.floats(1, 1e30), st.integers(2, 40))
def test_logarithmic_ranges_agree_with_numpy(start, stop, count):
    found = np.array(values("T", f"{start}:{stop}:{count}:log"), dtype=float)
    np.testing.assert_allclose(found, np.geomspace(start, stop, count), rtol=1e-11)


def test_a_comma_inside_a_function_is_no_range():
    grid, fixed = split_ranges({"T": "max(1, 2)"}, DOMAINS)
    assert not grid.axes and fixed == {"T": "max(1, 2)"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("T", "0:1:0.1", "START:STOP:COUNT"),
        ("T", "1..5", "START:STOP:COUNT"),
        ("T", "0:1:5:log", "cannot reach"),
        ("T", "1:oo:5", "finite"),
        ("T", "0:1:1e9", "100,000"),
        ("T", "1,K", "no names"),
        ("T", [], "one or more"),
        ("K", "1.5:4", "integers"),
    ],
)
def test_bad_ranges_are_refused(name, text, message):
    with pytest.raises(InputError, match=message):
        values(name, text)


def test_curves_run_along_the_longest_axis():
    grid, _ = split_ranges({"T": "1,2,3", "K": "4,5"}, DOMAINS)
    points = grid.points()
    assert [[tuple(points[n].values()) for n in curve] for curve in grid.curves(grid.longest)] == [
        [(1, 4), (2, 4), (3, 4)],
        [(1, 5), (2, 5), (3, 5)],
    ]
