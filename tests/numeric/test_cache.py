import pytest
from sympy import Symbol, erf, sqrt

from derive.numeric import cache

x = Symbol("x")
EXPRESSION = erf(x / sqrt(2)) * (1 + x) ** 3 - 2


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """Looks one key up as a new process would, and counts the builds."""
    monkeypatch.setenv("DERIVE_CACHE_DIR", str(tmp_path / "cache"))
    count = []

    def look_up():
        cache._remembered.clear()
        assert cache.cached("key", lambda: count.append(1) or EXPRESSION) == EXPRESSION
        return len(count)

    return look_up


def test_a_stored_expression_is_not_built_again(builds):
    assert [builds(), builds()] == [1, 1]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data.replace(b"erf", b"exp"), lambda _: b""]
)
def test_a_damaged_entry_is_rebuilt(builds, damage):
    builds()
    (entry,) = cache.cache_folder().iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [builds(), builds()] == [2, 2]


def test_a_cache_that_cannot_be_written_only_costs_time(builds, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    assert [builds(), builds()] == [1, 2]
