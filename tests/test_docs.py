"""The examples in the manual and in the docstrings run, and the manual's links lead somewhere."""

import doctest
import re
import shutil
import sys
from pathlib import Path

import pytest

import trivium

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def page_name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def scratch_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)], ids=page_name)
def test_a_pages_examples_run_from_top_to_bottom(page, scratch_folder):
    names = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, page_name(page), "exec"), names)


@pytest.mark.parametrize("name", trivium.__all__)
def test_a_public_name_has_an_example_that_holds(name, scratch_folder):
    public = getattr(trivium, name)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(public, name, globs={name: public}):
        runner.run(test)
    assert (runner.tries > 0, runner.failures) == (True, 0)


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
