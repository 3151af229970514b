"""The formulas of the sources: their verdicts, the errata, and mutations of those that hold.

The optima of adaptive back-propagation and the 1RSB integrals are slow, and so are many mutations.
DERIVE_EXHAUSTIVE=1 takes them all.
"""

import os
import re
from pathlib import Path
from random import Random

import pytest

ROOT = Path(__file__).parents[2]
EXHAUSTIVE = bool(os.environ.get("DERIVE_EXHAUSTIVE"))
SOURCES = sorted(path.stem for path in (ROOT / "examples" / "audit").glob("*.tex"))
SLOW = re.compile(r"6\.D\.(1[13579]|5d to)|6\.C\.(3b,|6|7)|3\.(2[2-5][ab]|3[14678])|5\.B\.(5a|12)")
EQUATION = re.compile(
    r"\\begin\{equation\}\\tag\{(?P<label>[^}]*)\}(?P<body>.*?)\\end\{equation\}", re.DOTALL
)
#: Rows of the errata: the formula, what it has, and what it should have.
ERRATA = re.findall(
    r"^\| ([0-9A][\w.]+) \| `(.*?)` \| `(.*?)` \| (.*?) \|",
    (ROOT / "docs" / "errata.md").read_text("utf-8"),
    re.MULTILINE,
)


def source(name):
    return (ROOT / "examples" / "audit" / f"{name}.tex").read_text("utf-8")


def only(text, wanted):
    """The other equations are skipped, but still define their symbols."""
    return EQUATION.sub(lambda found: "% derive: skip\n" * (not wanted(found["label"])) + found[0], text)


def quick(label):
    return EXHAUSTIVE or not SLOW.match(label)


def mended(text):
    for label, wrong, right, _ in ERRATA:
        if (start := text.find(f"\\tag{{{label}}}")) >= 0:
            assert wrong in text[start:], label
            text = text[:start] + text[start:].replace(wrong, right, 1)
    return text


@pytest.mark.parametrize("name", SOURCES)
def test_exactly_the_formulas_of_the_errata_fail(verify, name):
    listed = {label.strip() for *_, labels in ERRATA for label in labels.split(";")}
    for verdict in verify(only(source(name), quick), None):
        if quick(verdict.label):
            assert verdict.verdict not in ("undecided", "unreadable"), verdict
            assert (verdict.verdict == "refuted") == (verdict.label in listed), verdict


@pytest.mark.parametrize("name", SOURCES)
def test_the_corrections_hold(verify, name):
    listed = {label.strip() for *_, labels in ERRATA for label in labels.split(";")}
    for verdict in verify(only(mended(source(name)), lambda label: label in listed and quick(label)), None):
        if verdict.label in listed and quick(verdict.label):
            assert verdict.verdict in ("proved", "confirmed"), verdict


def mutations(body):
    """Each text that differs in one sign, or in one digit that is no index, right of the last relation."""
    start = body.rindex("=") if "> " not in body else len(body)
    indices = [found.span() for found in re.finditer(r"_(\{[^{}]*\}|\w)|\([0-9, ]+\)|\\tag", body)]
    for found in re.finditer(r"[-+]|[1-9]", body):
        if found.start() > start and not any(low <= found.start() < high for low, high in indices):
            new = {"+": "-", "-": "+"}.get(found[0]) or str(int(found[0]) % 9 + 1)
            yield body[: found.start()] + new + body[found.end() :]


@pytest.mark.parametrize("name", SOURCES)
def test_one_changed_token_is_refuted(verify, name):
    text, random = source(name), Random(name)
    holding = {
        each.label for each in verify(only(text, quick), None) if each.verdict in ("proved", "confirmed")
    }
    equations = [
        found
        for found in EQUATION.finditer(text)
        if found["label"] in holding and any(mutations(found["body"]))
    ]
    survivors = []
    for found in equations if EXHAUSTIVE else random.sample(equations, min(3, len(equations))):
        body, label = random.choice(list(mutations(found["body"]))), found["label"]
        changed = text[: found.start("body")] + body + text[found.end("body") :]
        (verdict,) = (each for each in verify(only(changed, label.__eq__), None) if each.label == label)
        survivors += [(str(verdict), body)] * (verdict.verdict != "refuted")
    print(name, len(holding), len(equations))
    assert survivors == []
