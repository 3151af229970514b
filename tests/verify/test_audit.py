"""The formulas of the sources: their verdicts, the errata, and mutations of those that hold.

A seeded sample of the quick formulas is tried. DERIVE_EXHAUSTIVE=1 takes all formulas.
"""

import os
import re
from pathlib import Path
from random import Random

import pytest

ROOT = Path(__file__).parents[2]
AUDIT = ROOT / "examples" / "audit"
EXHAUSTIVE = bool(os.environ.get("DERIVE_EXHAUSTIVE"))
SOURCES = {path.stem: path.read_text("utf-8") for path in sorted(AUDIT.glob("*.tex"))}
SLOW = re.compile(
    r"6\.D\.(1[13579]|4)|6\.C\.(3b,|6|7)|6\.B\.2[cd]|3\.(2[2-5]|3[14678]|4)|5\.B\.([3-57]|1[02])"
)
SAMPLE = 6
CHANGES = str.maketrans("+-0123456789", "-+1234567891")
#: Indices, labels, and the powers of γ and ν, which are 1.
NO_NUMBERS = re.compile(r"_(\{[^{}]*\}|\w)|\([0-9, ]+\)|\^(0|\{n\+1\})|\\(gamma|nu)\^2")
EQUATION = re.compile(
    r"\\begin\{equation\}\\tag\{(?P<label>[^}]*)\}(?P<body>.*?)\\end\{equation\}", re.DOTALL
)
#: Rows of the errata: the formula, what it has, what it should have, and the other equations that fail by it.
ERRATA = re.findall(
    r"^\| ([0-9A][\w.]+) \| `(.*?)` \| `(.*?)` \|(.*?)\|$",
    (ROOT / "docs" / "errata.md").read_text("utf-8"),
    re.MULTILINE,
)
FAILING = {each.strip() for label, *_, others in ERRATA for each in (others.strip() or label).split(";")}


def chosen(name, labels):
    quick = [label for label in labels if not SLOW.match(label)]
    return labels if EXHAUSTIVE else Random(name).sample(quick, min(SAMPLE, len(quick)))


def labels_of(name):
    return [found["label"] for found in EQUATION.finditer(SOURCES[name])]


@pytest.fixture
def verdicts_on(verify):
    """The other equations are skipped, but still define their symbols."""

    def run(text, labels):
        text = EQUATION.sub(
            lambda found: "% derive: skip\n" * (found["label"] not in labels) + found[0], text
        )
        return [each for each in verify(text, None, AUDIT / "paper.tex") if each.label in labels]

    return run


def mutations(body):
    """Each text that differs in one sign or digit: on the right of the last equals sign, if it has any."""
    body = body.partition(r"\quad j =")[0]
    start = [found.end() for found in re.finditer(r"[ &](=|\\approx) ", body)][-1]
    names = [found.span() for found in NO_NUMBERS.finditer(body)]
    places = [
        found.start()
        for found in re.finditer(r"[-+0-9]", body)
        if not any(low <= found.start() < high for low, high in names)
    ]
    changed = [
        body[:at] + body[at].translate(CHANGES) + body[at + 1 :]
        for at in [at for at in places if at >= start] or places
    ]
    return changed or [f"{body[:start]}-{body[start:]}"]


@pytest.mark.parametrize("name", SOURCES)
def test_the_errata_fail_and_their_corrections_hold(verdicts_on, name):
    text, labels = SOURCES[name], chosen(name, [label for label in labels_of(name) if label in FAILING])
    assert [each.verdict for each in verdicts_on(text, labels)] == ["refuted"] * len(labels)
    for label, wrong, right, _ in ERRATA:
        if (start := text.find(f"\\tag{{{label}}}")) >= 0:
            assert wrong in text[start:], label
            text = text[:start] + text[start:].replace(wrong, right, 1)
    assert [
        str(each) for each in verdicts_on(text, labels) if each.verdict not in ("proved", "confirmed")
    ] == []


@pytest.mark.parametrize("name", SOURCES)
def test_the_rest_holds_until_one_token_is_changed(verdicts_on, name):
    text, random = SOURCES[name], Random(name)
    verdicts = verdicts_on(text, chosen(name, [label for label in labels_of(name) if label not in FAILING]))
    assert [str(each) for each in verdicts if each.failed] == []
    holding = [each.label for each in verdicts if each.verdict != "unchecked"]
    survivors = []
    for found in (found for found in EQUATION.finditer(text) if found["label"] in holding):
        body = random.choice(mutations(found["body"]))
        (verdict,) = verdicts_on(
            text[: found.start("body")] + body + text[found.end("body") :], [found["label"]]
        )
        survivors += [(str(verdict), body)] * (verdict.verdict != "refuted")
    print(f"{name}: {len(holding)} formulas changed")
    assert survivors == []


def test_a_threshold_in_an_exponent_is_expanded_far_enough(verdicts_on):
    """(3.41b) holds only with the third term of θ. Between logarithms, no slip can be told from another."""
    text = SOURCES["west-3"]
    assert [each.verdict for each in verdicts_on(text, ["3.41b"])] == ["proved"]
    (wrong,) = verdicts_on(text.replace(r"\log(2)}{\kappa\alpha}", r"\log(3)}{\kappa\alpha}"), ["3.41b"])
    assert wrong.verdict == "refuted" and "wrong sign" not in str(wrong)
