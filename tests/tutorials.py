"""Runs the commands in the tutorials' console blocks. `python -m tests.tutorials` writes their output and pictures.

`$ cat FILE` is the one exception: what follows it is written to that file, for later commands to read.
"""

import contextlib
import io
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from trivium.cli.app import main

DOCS = Path(__file__).parents[1] / "docs"
PAGES = sorted(DOCS.glob("tutorials/*.md"))


def refreshed(page):
    """The page with today's output. Files go in the working folder."""

    def run(found):
        program, *arguments = shlex.split(found["command"])
        if program == "cat":
            Path(arguments[0]).write_text(found["output"], encoding="utf-8")
            return found[0]
        with contextlib.redirect_stdout(io.StringIO()) as output:
            assert (program, main(arguments)) == ("trivium", 0), found["command"]
        return f"$ {found['command']}\n{output.getvalue()}"

    return re.sub(r"(?m)^\$ (?P<command>.+)\n(?P<output>(?:(?!\$ |```).*\n)*)", run, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for page in PAGES:
            page.write_text(refreshed(page), encoding="utf-8")
        for picture in Path(folder).glob("*.png"):
            shutil.copy(picture, DOCS / "images")
