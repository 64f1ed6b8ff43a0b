"""Every example in the manual runs, and the API page names everything public."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import ols_native as ols
from ols_native.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests/data", tmp_path / "tests/data")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})
    for command in "".join(blocks(page, "console")).splitlines():
        assert main(shlex.split(command)[1:]) == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_api_page_is_complete():
    text = (ROOT / "docs/api.md").read_text()
    assert [name for name in dir(ols.Fit) if name[0] != "_" and f"`{name}" not in text] == []
