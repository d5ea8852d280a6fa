"""Train, score and predict on a file far larger than a memory cap, and on a tenth of it.

    python -m benchmarks.large_file [--gigabytes 5] [--cap 1.5] [--parquet] [--folder FOLDER]

The folder needs room for about four times the file. Everything that is made there is deleted.
"""

import argparse
import itertools
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

CLASSES = ("alder", "birch", "cedar")
N_NUMBERS = 12
BLOCK_ROWS, N_BLOCKS = 20_000, 25
COMMANDS = ("bayes", "perceptron", "evaluate", "predict")


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    out: str


def draw_rows(code: int, n_rows: int, random: np.random.Generator) -> pl.DataFrame:
    """Overlapping normal clouds in columns of unlike scales, with gaps, and a category that leans to the class."""
    columns = np.arange(N_NUMBERS)
    numbers = (random.normal(size=(n_rows, N_NUMBERS)) + (columns % len(CLASSES) == code)) * 10.0 ** (columns % 4)
    numbers[random.random(n_rows) < 0.02, 0] = np.nan
    soils = np.array(["clay", "loam", "peat", "sand"])[(code + random.binomial(3, 0.3, n_rows)) % 4]
    frame = pl.DataFrame(numbers, [f"x{at}" for at in columns], nan_to_null=True)
    return frame.with_columns(soil=soils, tree=pl.lit(CLASSES[code]))


def write_sorted(path: Path, n_bytes: float, seed: int) -> None:
    """A file sorted by class, the worst order for a perceptron. Rows repeat, so that it is quick to write."""
    random = np.random.default_rng(seed)
    with path.open("wb") as file:
        file.write(draw_rows(0, 0, random).write_csv().encode())
        for code in range(len(CLASSES)):
            draws = (draw_rows(code, BLOCK_ROWS, random) for _ in range(N_BLOCKS))
            blocks = itertools.cycle(rows.write_csv(include_header=False).encode() for rows in draws)
            while file.tell() < n_bytes * (code + 1) / len(CLASSES):
                file.write(next(blocks))


def to_parquet(table: Path) -> Path:
    parquet = table.with_suffix(".parquet")
    pl.scan_csv(table).sink_parquet(parquet)
    table.unlink()
    return parquet


def run(arguments: list[object], folder: Path, cap_bytes: int) -> Run:
    """The command in a process of its own. The kernel refuses it any more writable memory than the cap."""
    program = "import sys; from trivium.cli.app import main; sys.exit(main())"
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-c", program, *map(str, arguments)],
            stdout=out,
            stderr=errors,
            env=os.environ | {"TMPDIR": str(folder)},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap_bytes, cap_bytes)),
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        out.seek(0), errors.seek(0)
        if child.returncode:
            sys.exit(f"trivium {arguments[0]} ended with status {child.returncode}:\n{errors.read()}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, out.read())


def measure(command: str, table: Path, folder: Path, cap_bytes: int) -> tuple[Run, float | None]:
    """The run, and the accuracy on new rows of the model that it trained."""
    if command == "evaluate":
        return run(["evaluate", folder / "bayes", table], folder, cap_bytes), None
    if command == "predict":
        return run(["predict", folder / "bayes", table, "--out", table.with_stem("out")], folder, cap_bytes), None
    model = folder / command
    trained = run(["train", table, "--target", "tree", "--model", command, "--out", model], folder, cap_bytes)
    scored = run(["evaluate", model, folder / "new.csv", "--json"], folder, cap_bytes)
    return trained, json.loads(scored.out)["accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_file", description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=5, help="the size of the larger file")
    parser.add_argument("--cap", type=float, default=1.5, help="the memory that a command may take, in GB")
    parser.add_argument("--folder", type=Path, help="where the files are made (default: the temporary folder)")
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS, help="the last two need bayes")
    parser.add_argument("--parquet", action="store_true", help="the same rows as Parquet, which takes fewer bytes")
    given = parser.parse_args()
    cap_bytes = int(given.cap * 1e9)
    with tempfile.TemporaryDirectory(dir=given.folder) as name:
        folder = Path(name)
        write_sorted(folder / "new.csv", 3e7, seed=1)
        for command in given.commands:  # so that no timed run compiles a kernel
            measure(command, folder / "new.csv", folder, cap_bytes)
        print("| Command | File, GB | Seconds | CPU seconds | Peak memory, GB | Accuracy on new rows |")
        print("|---|--:|--:|--:|--:|--:|")
        for share in (0.1, 1):
            table = folder / "table.csv"
            write_sorted(table, share * given.gigabytes * 1e9, seed=0)
            table = to_parquet(table) if given.parquet else table
            for command in given.commands:
                timed, accuracy = measure(command, table, folder, cap_bytes)
                print(
                    f"| {command} | {table.stat().st_size / 1e9:.2f} | {timed.seconds:.0f} | {timed.cpu_seconds:.0f} "
                    f"| {timed.peak_bytes / 1e9:.2f} | {'' if accuracy is None else f'{accuracy:.2%}'} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
