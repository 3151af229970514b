from functools import cache
from pathlib import Path

import pytest

import derive
from derive.api.verifying import verdicts

load = cache(derive.load)


@pytest.fixture(scope="session")
def verify():
    """The verdicts on a text."""
    return lambda text, model="scm", name="paper.tex": list(verdicts(text, Path(name), model and load(model)))


@pytest.fixture(scope="session")
def judge(verify):
    """The verdict on one display, under a comment if one is given."""

    def run(formula, comment="", model="scm"):
        (verdict,) = verify(f"% derive: {comment}\n" * bool(comment) + f"\\[ {formula} \\]", model)
        return verdict

    return run
