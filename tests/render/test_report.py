"""Reports compile, and fit the page. DERIVE_EXHAUSTIVE=1 takes every built-in model."""

import os
import shutil
import subprocess

import pytest

import derive
from derive.render.report import compile_pdf

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
MODELS = derive.models() if os.environ.get("DERIVE_EXHAUSTIVE") else ["scm", "spherical-rs"]


@pytest.mark.parametrize("name", MODELS)
def test_a_report_has_every_part_and_no_overfull_line(cli, tmp_path, name):
    source = tmp_path / "report.tex"
    assert cli("report", name, "--out", source).status == 0
    compile_pdf(source)
    assert "Overfull" not in source.with_suffix(".log").read_text(errors="replace")
    for part in (r"\section{The model}", r"\begin{align}", r"\begin{longtable}", r"\includegraphics"):
        assert part in source.read_text("utf-8")


def test_a_users_text_stays_text(cli, model_file, tmp_path):
    model = model_file(
        "kind = 'moments'\nparameters = ['step_size']\ninputs = { x = 'Normal(0, 1)' }\n"
        "description = '\\input{missing} \\end{document} 50% $ & # ^^5c é 学'\n"
        "[update]\nw_a = '-step_size*x^2*w_a'\n",
        name="a_b & c%",
    )
    assert cli("report", model, "--out", tmp_path / "my report.pdf").status == 0
    assert (tmp_path / "my report.pdf").read_bytes().startswith(b"%PDF")


def test_tex_may_run_no_program(tmp_path, monkeypatch):
    monkeypatch.setenv("shell_escape", "t")
    source = tmp_path / "a.tex"
    source.write_text(
        r"\documentclass{article}\begin{document}\typeout{escape=\the\pdfshellescape}a\end{document}"
    )
    subprocess.run(["pdflatex", "-interaction=batchmode", source.name], cwd=tmp_path, capture_output=True)
    assert "escape=1" in source.with_suffix(".log").read_text()
    compile_pdf(source)
    assert "escape=0" in source.with_suffix(".log").read_text()


def test_a_bad_request_writes_nothing(cli, tmp_path):
    for words in (["--out", tmp_path / "a.doc"], ["K=0", "--out", tmp_path / "a.tex"]):
        assert cli("report", "scm", *words).status == 2
    assert list(tmp_path.iterdir()) == []
