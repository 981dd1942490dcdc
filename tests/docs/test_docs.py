import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


@pytest.fixture
def in_checkout(corpora):
    shutil.copytree(corpora, "corpora")


@pytest.mark.parametrize("page", ["README.md", "docs/scoring.md", "docs/teaching.md"])
def test_a_pages_commands_run(in_checkout, cli, page):
    lines = "".join(blocks(page, "sh")).splitlines()
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("textgen ")
    ]
    assert commands
    for command in commands:
        result = cli(*command)
        assert (result.status, bool(result.out)) == (0, True), result.err


def test_the_python_guide_runs(in_checkout, capsys):
    exec("".join(blocks("docs/python.md", "python")), {})
    assert capsys.readouterr().out.startswith("I think")


def test_the_notebook_runs_in_a_kernel_and_shows_itself(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = new_notebook(cells=[*map(new_code_cell, blocks("docs/teaching.md", "python"))])
    NotebookClient(notebook, timeout=120).execute()
    model, score, report, data = (cell.outputs[-1].data for cell in notebook.cells)
    assert "<polyline" in model["text/html"]
    assert "boats.<sub>" in score["text/html"]
    assert report["text/html"].startswith("<iframe srcdoc=")
    assert "512)" in data["text/plain"]


def test_a_network_knows_a_pair_that_counting_cannot(capsys):
    exec("".join(blocks("docs/counting.md", "python")), {})
    counted, learned = (
        [*map(float, line.split()[1:])] for line in capsys.readouterr().out.splitlines()
    )
    assert counted[0] == pytest.approx(counted[1], rel=0.5)
    assert learned[0] > 10 * max(learned[1], counted[0])


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "tests/docs/reference.py"))["reference"]
    assert (ROOT / "docs/commands.md").read_text("utf-8") == reference(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
