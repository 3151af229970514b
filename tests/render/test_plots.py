import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from derive import InputError
from derive.render.plots import Arrows, Curve, Heatmap, Panel, draw
from derive.render.tables import to_csv

PANELS = [
    Panel([Curve([1, 2, 3], [1, np.nan, 9], r"costs $\oops$")], "x", "y", log_x=True, log_y=True),
    Panel([Arrows([0, 1], [0, 1], [1, 0], [0, 1]), Heatmap([0, 1], [0, 1], [[1, 2], [3, 4]])]),
    Panel([Curve([1, 2], [-1, np.nan])], log_y=True),
]


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
@pytest.mark.parametrize(("suffix", "start"), [(".png", b"\x89PNG"), (".PDF", b"%PDF"), (".svg", b"<?xml")])
def test_suffix_picks_the_format(tmp_path, suffix, start):
    draw(tmp_path / f"figure{suffix}", PANELS, "title")
    assert [path.read_bytes().startswith(start) for path in tmp_path.iterdir()] == [True]


def test_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.png"):
        draw(tmp_path / "figure.doc", PANELS)


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_csv_reads_back_exactly(numbers):
    assert [float(row["x"]) for row in csv.DictReader(io.StringIO(to_csv({"x": numbers})))] == numbers


def test_text_stays_text_in_a_spreadsheet():
    assert to_csv({"-a": [-1.0], "note": ["=1+1, b"]}) == "'-a,note\n-1,\"'=1+1, b\"\n"
