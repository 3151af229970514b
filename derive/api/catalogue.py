"""The built-in model files. Importing this does not import SymPy."""

import tomllib
from os import PathLike
from pathlib import Path

from derive.core.errors import InputError, suggestion
from derive.core.files import write_text

FOLDER = Path(__file__).parents[1] / "models"
TEMPLATES = FOLDER / "templates"


def models() -> dict[str, str]:
    """The name and description of every built-in model."""
    paths = sorted(FOLDER.glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: tomllib.loads(path.read_text(encoding="utf-8"))["description"] for path in paths}


def model_path(model: str | PathLike[str]) -> Path:
    """The file of a built-in name, or the path itself."""
    built_in = {path.stem: path for path in FOLDER.glob("*.toml")}
    path = built_in.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not path.suffix and not path.is_file():
        nearby = [*built_in, *map(str, path.parent.glob("*.toml"))]
        hint = suggestion(str(model), nearby, "`derive list` names the built-in ones.")
        raise InputError(f"unknown model {str(model)!r}. {hint}")
    return path


def new_model(path: Path, kind: str) -> None:
    """Writes a commented model file to start from. An existing file is left alone."""
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    write_text(path, (TEMPLATES / f"{kind}.toml").read_text(encoding="utf-8"))
