"""The verb `verify`."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from sympy import Expr

from derive.api.catalogue import model_path
from derive.api.loaded import LoadedModel
from derive.core.files import read_text
from derive.core.model_file import ModelFile
from derive.core.reading import read_value

if TYPE_CHECKING:
    from derive.verify.verdicts import Verdict


class Verifying(LoadedModel):
    @overload
    def verify(self, file: str | PathLike[str], /, **options: object) -> "list[Verdict]": ...

    @overload
    def verify(self, quantity: str, formula: Expr | str | float, /, **options: object) -> "Verdict": ...

    def verify(
        self, subject: str | PathLike[str], formula: Expr | str | float | None = None, /, **options: Any
    ) -> "Verdict | list[Verdict]":
        """A verdict on each equation of a LaTeX or Markdown file, or on one formula for a quantity.

        The formula is a SymPy expression or plain text. `limit`, `assume` and assignments hold throughout.
        """
        from derive.render.latex import to_latex

        if formula is None:
            path = Path(subject)
            return list(verdicts(read_text(path), path, self, **options))
        name = self.quantity(str(subject)).name
        latex = to_latex(read_value(formula.removeO() if isinstance(formula, Expr) else formula, name))
        if isinstance(formula, Expr) and (order := formula.getO()) is not None:
            latex += f" + O({to_latex(order.expr)})"
            options.setdefault("limit", dict(zip(map(str, order.variables), order.point, strict=True)))
        text = f"% derive: {name}\n\\[ \\mathrm{{quantity}} = {latex} \\label{{{name}}} \\]"
        return next(verdicts(text, Path("formula"), self, **options))


def verdicts(
    text: str,
    path: Path,
    model: LoadedModel | None = None,
    /,
    limit: Mapping[str, object] | None = None,
    assume: str | Iterable[str] = (),
    **assignments: object,
) -> "Iterator[Verdict]":
    """The verdicts on the text of the file at `path`, one by one. Gaussian identities need no model."""
    from derive.verify.checking import Checker
    from derive.verify.directives import Directive

    def load(name: str) -> LoadedModel:
        beside = path.parent / name
        return LoadedModel(ModelFile.read(beside if beside.suffix == ".toml" else model_path(name)))

    assumptions = (assume,) if isinstance(assume, str) else tuple(assume)
    start = Directive(assignments=assignments, limits=limit or {}, assumptions=assumptions)
    return Checker(text, path, model, load, start).verdicts()
