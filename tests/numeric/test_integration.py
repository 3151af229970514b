import numpy as np
import pytest
from pytest import approx

from derive import NoSolution
from derive.numeric.integration import steps


def end_of(slope, start, until, tolerance=1e-10):
    taken = [solver.y for solver in steps(slope, np.array(start), until, tolerance, tolerance / 100)]
    return taken[-1], len(taken)


@pytest.mark.parametrize("tolerance", [1e-5, 1e-8, 1e-11])
def test_the_error_follows_the_tolerance(tolerance):
    end, _ = end_of(lambda y: np.array([y[1], -y[0]]), [0.0, 1.0], 20, tolerance)
    assert np.abs(end - [np.sin(20), np.cos(20)]).max() < 10 * tolerance


def test_a_slow_mode_far_below_the_tolerance_still_grows_at_its_rate():
    """Explicit steps would number 1e8, and free implicit ones would miss the growth altogether."""
    end, count = end_of(lambda y: np.array([1e4 * (1 - y[0]), 1e-3 * y[1]]), [0.0, 1e-40], 5e4)
    assert end == approx([1, 1e-40 * np.exp(50)], rel=1e-4, abs=0)
    assert count < 500


def test_a_blow_up_is_reported_with_its_time():
    with pytest.raises(NoSolution, match="at 1"), np.errstate(all="ignore"):
        end_of(lambda y: y**2, [1.0], 2)
