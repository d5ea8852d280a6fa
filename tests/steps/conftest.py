import re
import shlex

import pytest

from trivium.cli.app import main


class Output(str):
    def table(self, heading):
        """The last Markdown table that has this heading, as columns by heading."""
        for block in reversed(re.findall(r"(?m)(?:^\|.*\n)+", self)):
            head, _, *rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines()]
            if heading in head:
                return dict(zip(head, map(list, zip(*rows, strict=True)), strict=True))
        raise AssertionError(f"no table has a column {heading!r} in:\n{self}")


@pytest.fixture
def steps(capsys, tmp_path, monkeypatch):
    """Runs `trivium steps` in a scratch folder, where `csv` is data.csv. Gives the output, or else the error."""
    monkeypatch.chdir(tmp_path)

    def run(line, csv=None, status=0):
        if csv is not None:
            (tmp_path / "data.csv").write_text(csv.replace(" ", "\n") + "\n", encoding="utf-8")
        found = main(["steps", *shlex.split(line)])
        out, run.errors = capsys.readouterr()
        assert found == status, run.errors
        return Output(run.errors if status else out)

    return run
