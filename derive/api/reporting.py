"""The verb `report`. What it shows of each kind of model is listed in `models/reports`."""

import re
import shutil
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from derive.api.catalogue import FOLDER
from derive.api.expanding import Expanding
from derive.api.generating import Generating
from derive.api.showing import Showing
from derive.api.sweeping import Sweeping
from derive.core.errors import DeriveError, InputError
from derive.core.files import replacing
from derive.numeric.assigning import parameters_of

TERMS = 3
#: Of processor time for each expansion. One that takes longer is named, and left out.
SECONDS = 20


class Reporting(Sweeping, Expanding, Generating, Showing):
    def report(
        self, out: str | PathLike[str], /, *quantities: str, limits: Sequence[str] = (), **assignments: object
    ) -> Path:
        """Writes the derivation as .pdf, or as .tex with its figures beside it.

        `quantities` are shown beside the main equations, and expanded in each of the `limits`.
        """
        from derive.render import report

        path = Path(out).expanduser()
        if path.suffix not in (".tex", ".pdf"):
            raise InputError(f"cannot write {path}: the name must end in .tex or .pdf.")
        if limits and not quantities:
            raise InputError("name the quantities that --limit is for.")
        if path.suffix == ".pdf":
            report.tex_engine()
        self.read_assignments(assignments)
        plan = self._plan([self.quantity(name).name for name in quantities], limits)
        with TemporaryDirectory() as scratch:
            source = Path(scratch, re.sub("[^A-Za-z0-9]+", "-", f"report {path.stem}") + ".tex")
            source.write_text(self._document(plan, assignments, source), encoding="utf-8")
            figures = {path.with_name(figure.name): figure for figure in source.parent.glob("*.pdf")}
            files = {path: report.compile_pdf(source)} if path.suffix == ".pdf" else figures | {path: source}
            for target, finished in files.items():
                with replacing(target) as copy:
                    shutil.copyfile(finished, copy)
        return path

    def _plan(self, quantities: list[str], limits: Sequence[str]) -> dict[str, Any]:
        """In the list of a kind, {parameter} is the first parameter of the model."""
        content: Mapping[str, Any] = self.family.file.content
        text = (FOLDER / "reports" / f"{content['kind']}.toml").read_text(encoding="utf-8")
        plan = tomllib.loads(text.replace("{parameter}", next(iter(self.parameters))))
        chosen = quantities or [name for name in plan["quantities"] if name in self.quantities]
        plan["quantities"] = list(
            dict.fromkeys([q.name for q in self.quantities.values() if q.headline] + chosen)
        )
        if limits:
            plan["expansions"] = [
                {"quantity": name, "limit": limit} for name in quantities for limit in limits
            ]
        plan["expansions"] = [each for each in plan["expansions"] if each["quantity"] in self.quantities]
        plan["plots"] = [each for each in plan["plots"] if self.quantities.keys() >= set(each["quantities"])]
        return plan

    def _document(self, plan: Mapping[str, Any], assignments: Mapping[str, object], source: Path) -> str:
        from derive.render import report
        from derive.render.displays import as_latex, without_repeats

        def attempt(subject: str, write: Callable[[], str]) -> str:
            try:
                return write()
            except DeriveError as error:
                return report.breakable(f"Left out: {subject}. {error}")

        content = dict(self.family.file.content)
        description = report.breakable(str(content.pop("description", "")))
        shown: set[object] = set()

        def derivation(name: str) -> str:
            return as_latex(
                without_repeats(self.displays([name], assignments, steps=True), shown), captions=True
            )

        pictures = [source.with_name(f"{source.stem}-{n}.pdf") for n, _ in enumerate(plan["plots"], 1)]
        sections = {
            "The model": [description, report.settings(content | dict(assignments))],
            "Identities and equations": [
                attempt(name, partial(derivation, name)) for name in plan["quantities"]
            ],
            "Expansions": [
                attempt(f"the limit {each['limit']}", partial(self._expansion, each, assignments))
                for each in plan["expansions"]
            ],
            "Checks": [attempt("the checks", lambda: report.check_table(self.check()))],
            "Plots": [
                attempt("a plot", partial(self._plot, each, assignments, file))
                for each, file in zip(plan["plots"], pictures, strict=True)
            ],
        }
        return report.document(self.name, sections)

    def _expansion(self, request: Mapping[str, Any], assignments: Mapping[str, object]) -> str:
        from derive.render.report import breakable

        values = {**request.get("values", {}), **assignments}
        values.pop(request["limit"].partition("=")[0], None)
        series = self.expansion(
            request["quantity"], values, request["limit"], request.get("terms", TERMS), timeout=SECONDS
        )
        return (
            breakable(_caption(f"{request['quantity']} in the limit {request['limit']}", values))
            + "\n"
            + series.latex()
        )

    def _plot(self, request: Mapping[str, Any], assignments: Mapping[str, object], file: Path) -> str:
        """A parameter that has no value, and no default, is 1."""
        from derive.render.report import figure

        ranges = {name: value for name, value in request["values"].items() if ":" in str(value)}
        values = {**request["values"], **assignments, **ranges}
        given = self.read_assignments({name: values[name] for name in values.keys() - ranges.keys()})
        forms = (self.form(name, given) for name in request["quantities"])
        needed = {
            symbol.name
            for form in forms
            for symbol in parameters_of(form)
            if symbol not in self.family.defaults
        }
        values = dict.fromkeys(sorted(needed), 1) | values
        self.sweep(*request["quantities"], **values).plot(file, overlay=True)
        return figure(
            file.name,
            _caption(
                " and ".join(request["quantities"]), {k: v for k, v in values.items() if k not in ranges}
            ),
        )


def _caption(subject: str, values: Mapping[str, object]) -> str:
    return ", ".join([subject, *(f"{name} = {value}" for name, value in values.items())]) + "."
