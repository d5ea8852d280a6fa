import os
import subprocess
import sys


def test_reports_are_utf8_whatever_the_locale(tmp_path):
    table, model = tmp_path / "melons.csv", tmp_path / "melons.trivium"
    table.write_text("size,kind\n" + "".join(f"{n}.5,{'好坏'[n > 20]}\n" for n in range(40)), encoding="utf-8")

    def printed(*arguments):
        command, environment = [sys.executable, "-m", "trivium", *arguments], os.environ | {"PYTHONIOENCODING": "ascii"}
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout.decode()

    assert "±" in printed("train", table, "--target", "kind", "--out", model)
    assert "好" in printed("evaluate", model, table)
