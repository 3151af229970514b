"""The audit of the sources, with an empty cache."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from unittest.mock import patch

from benchmarks._timing import duration, print_table, require
from derive.api.verifying import verdicts

FILES = sorted((Path(__file__).parents[1] / "examples" / "audit").glob("*.tex"))


def main() -> None:
    with TemporaryDirectory() as cache, patch.dict(os.environ, DERIVE_CACHE_DIR=cache):
        start = process_time()
        found = [each.verdict for path in FILES for each in verdicts(path.read_text("utf-8"), path)]
        seconds = process_time() - start
    require(not {"undecided", "unreadable"} & set(found), "a formula of the audit has no verdict")
    counts = {verdict: found.count(verdict) for verdict in ("proved", "confirmed", "refuted", "unchecked")}
    print_table([{"Equations": len(found), **counts, "time": duration(seconds)}])
