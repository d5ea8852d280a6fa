import re

import pytest

from tests.tutorials import DOCS, PAGES, refreshed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_tutorial_is_current(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    assert "$ trivium steps" in text
    assert refreshed(page) == text, "run `python -m tests.tutorials`"
    for name in re.findall(r"\]\(\.\./images/(.+?)\)", text):
        assert (tmp_path / name).is_file()
        assert (DOCS / "images" / name).is_file()
