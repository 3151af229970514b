"""Appendices as researchers write them. Each label starts with true, false, unchecked or unreadable.

The true formulas are from the literature (Saad and Solla 1995, Biehl and Schwarze 1995, Gardner 1988) or done
on paper, and each false one is a true one with a slip.
"""

import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "appendices"
TRUTH = {"proved": "true", "confirmed": "true", "refuted": "false"}


@pytest.mark.parametrize("name", ["committee.tex", "perceptron.tex", "overlaps.tex", "notes.md"])
def test_every_equation_gets_the_verdict_that_its_label_names(verify, name):
    text = (FOLDER / name).read_text("utf-8")
    verdicts = verify(text, None, FOLDER / name)
    assert [each.label for each in verdicts] == re.findall(r"\\(?:label|tag)\{([^}]*)\}", text)
    assert [str(v) for v in verdicts if TRUTH.get(v.verdict, v.verdict) != v.label.partition(":")[0]] == []
