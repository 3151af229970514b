import os
from dataclasses import dataclass

import pytest
from click.testing import CliRunner
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from derive.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
# Hypothesis also draws the literals of all imported modules, so its examples would vary with the tests run.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """One cache for the whole run, shared by its workers, and never the user's."""
    root = tmp_path_factory.getbasetemp()
    os.environ["DERIVE_CACHE_DIR"] = str(
        (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "cache"
    )
    os.environ["DERIVE_DEBUG"] = "1"


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli():
    """Runs `derive` with the given arguments, in this process."""

    def run(*arguments):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture
def model_file(tmp_path):
    """Writes a model file and returns its path."""

    def write(text, name="model"):
        path = tmp_path / f"{name}.toml"
        path.write_text(text, encoding="utf-8")
        return path

    return write
