"""Every example of the manual runs: commands in `sh` blocks, and sessions in `python` blocks."""

import doctest
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    """A comment `# exit N` after a command gives its status, and `# → text` a part of its output."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "toml"):
        if named := re.match(r"# (\S+\.toml)\n", block):
            Path(named[1]).write_text(block, encoding="utf-8")
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if command := re.match(r"(?:python run\.py )?derive (.*)", line):
            outcome = cli(*shlex.split(command[1], comments=True))
            status, shown = re.search(r"# exit (\d)", line), re.search(r"# → (.*)", line)
            assert outcome.status == (int(status[1]) if status else 0), f"{line}\n{outcome.err}"
            assert not shown or shown[1] in outcome.out, f"{line}\n{outcome.out}"
    session = doctest.DocTestParser().get_doctest(
        "\n".join(blocks(page, "python")), {}, page.name, str(page), 0
    )
    assert (
        doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(session).failed
        == 0
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "figures" in page.name], ids=lambda page: page.name
)
def test_figures_draw(page, cli, tmp_path, monkeypatch):
    """Whole figures take minutes, so each range is cut to its first value, and each run to its start."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(page, "console")).splitlines():
        words = shlex.split(re.sub(r"--until \S+", "--until 2", line))[1:]
        outcome = cli(*(re.sub(r"^(\w+)=([-.\de]+)[:,].*", r"\1=[\2]", word) for word in words))
        assert outcome.status == 0, f"{line}\n{outcome.err}"
        assert "--plot" not in words or Path(words[words.index("--plot") + 1]).stat().st_size


def test_the_table_of_results_holds(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    rows = re.findall(r"`derive (.*?)`(?: → (\S+))?", Path("docs/results.md").read_text(encoding="utf-8"))
    assert rows
    for command, shown in rows:
        outcome = cli(*shlex.split(command))
        assert outcome.status == 0 and shown in outcome.out, f"{command}\n{outcome}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`|\$\$.*?\$\$", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_notebook_runs():
    cells = json.loads((ROOT / "examples" / "tour.ipynb").read_text(encoding="utf-8"))["cells"]
    names = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    errors = names["run"]["generalization_error"]
    assert errors[-1] < errors[0] / 1000
