"""A model's TOML file, and typed access to its keys with messages that name the place."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from keyword import iskeyword
from pathlib import Path
from typing import Any, NoReturn

from sympy import Expr, Symbol

from derive.core.domains import NAMED, POSITIVE, Domain, read_bounds
from derive.core.errors import InputError, suggestion
from derive.core.files import read_text
from derive.core.reading import CONSTANTS, FUNCTIONS, Functions, read_expression, spell

MAX_BYTES = 100_000
#: The verbs take these as keywords, beside the assignments.
OPTIONS = ("assume", "decades", "digits", "limit", "limits", "terms", "timeout")
#: Keys that every kind of model accepts.
COMMON_KEYS = ("kind", "description", "parameters", "domains")


@dataclass(frozen=True)
class ModelFile:
    """One table of a model file. `source` is the file's name; `prefix` the table's, with a dot."""

    name: str
    source: str
    content: dict[str, Any]
    prefix: str = ""

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        return cls(path.stem, path.name, read_toml(path, MAX_BYTES))

    def place(self, key: str) -> str:
        return f"{self.source}, {self.prefix}{key}"

    def fail(self, key: str, message: str) -> NoReturn:
        raise InputError(f"{self.place(key)}: {message}")

    def allow(self, keys: Collection[str]) -> None:
        """Refuses any other key."""
        known = [*keys, *(() if self.prefix else COMMON_KEYS)]
        for key in self.content:
            if key not in known:
                raise InputError(
                    f"{self.source}: unknown key {self.prefix + key!r}. {suggestion(key, known)}"
                )

    def value(self, key: str, kinds: Any, described: str, default: Any = None) -> Any:
        """The raw value, of one of the Python types `kinds`. Without a default the key is required."""
        if key not in self.content and default is None:
            near = suggestion(key, self.content, "-").replace("Did you mean", "Is it misspelt as").strip("-")
            raise InputError(f"{self.source}: the key {self.prefix + key!r} is missing. {near}".strip())
        value = self.content.get(key, default)
        if not isinstance(value, kinds) or (isinstance(value, bool) and kinds is not bool):
            self.fail(key, f"expected {described}, not {value!r}.")
        return value

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.value(key, bool, "true or false, without quotes", default))

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        text: str = self.value(key, str, "a word in quotes", default)
        word = text.strip().lower()
        if word not in choices:
            self.fail(key, f"unknown value {text!r}. {suggestion(word, choices)}")
        return word

    def table(self, key: str) -> "ModelFile":
        return ModelFile(self.name, self.source, self.value(key, dict, "a table", {}), f"{self.prefix}{key}.")

    def expression(
        self, key: str, names: Collection[str], default: str | None = None, functions: Functions | None = None
    ) -> Expr:
        text = str(self.value(key, str | int | float, "an expression in quotes", default))
        return read_expression(text, self.place(key), names, functions, "Add it to `parameters`.")

    def symbol(self, key: str, text: object, reserved: Collection[str] = ()) -> Symbol:
        """A name that the user introduces under `key`. It becomes a keyword of generated functions."""
        name = spell(text).strip() if isinstance(text, str) else ""
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
            self.fail(key, f"{text!r} is not a name. Use a letter, then letters, digits and underscores.")
        if name in {*reserved, *OPTIONS, *CONSTANTS, *FUNCTIONS.keys() - {"delta"}} or iskeyword(name):
            self.fail(key, f"the name {name!r} is taken. Choose another, such as '{name}_0'.")
        return Symbol(name)

    def parameters(self, reserved: Collection[str]) -> dict[Symbol, Domain]:
        """The model's own parameters, positive unless `[domains]` says otherwise."""
        listed = self.value("parameters", list, 'a list of names, such as ["beta"]', [])
        domains = {self.symbol("parameters", text, reserved): POSITIVE for text in listed}
        table = self.table("domains")
        for key in table.content:
            symbol = Symbol(spell(key))
            if symbol not in domains:
                hint = suggestion(key, map(str, domains), "Other keys belong above the line [domains].")
                table.fail(key, f"not in `parameters`. {hint}")
            domains[symbol] = table.domain(key, symbol)
        return domains

    def domain(self, key: str, symbol: Symbol) -> Domain:
        text = self.value(key, str, 'a word such as "real", or bounds such as "0 < c < 1"')
        if not re.search("[<>≤≥]", text):
            return NAMED[self.choice(key, NAMED)]
        bounded, domain = read_bounds(text, self.place(key))
        if bounded != symbol or domain.lower >= domain.upper:
            self.fail(key, f'"{text}" is not a range of {symbol}.')
        return domain


def read_toml(path: Path, max_bytes: int) -> dict[str, Any]:
    text = read_text(path, max_bytes)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path.name}: brackets are nested too deeply.") from None
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = ", in " + repr(text.split("\n")[int(place[1]) - 1][:80]) if place else ""
        hint = 'Write key = "text" with straight quotes and plain spaces, and true or false in lower case.'
        raise InputError(f"{path.name}: not valid TOML: {error}{line}. {hint}") from None
