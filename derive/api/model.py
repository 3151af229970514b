"""A model with all its verbs. Each verb has its own module, and imports its engine when it is called."""

from os import PathLike

from derive.api.catalogue import model_path
from derive.api.comparing import Comparing
from derive.api.constructing import Constructing
from derive.api.evaluating import Evaluating
from derive.api.expanding import Expanding
from derive.api.generating import Generating
from derive.api.reporting import Reporting
from derive.api.running import Running
from derive.api.sweeping import Sweeping
from derive.api.verifying import Verifying
from derive.core.model_file import ModelFile


class Model(
    Reporting, Verifying, Running, Sweeping, Constructing, Expanding, Generating, Comparing, Evaluating
):
    """What `derive.load` returns. Keywords that are not options are assignments: `K=3`, `eta_theta="eta"`."""


def load(model: str | PathLike[str]) -> Model:
    """A built-in model by its name, or a TOML file by its path."""
    return Model(ModelFile.read(model_path(model)))
