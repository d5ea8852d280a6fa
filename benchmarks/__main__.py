"""Time trivium beside its peers, check the answers, and print the table."""

import argparse
import importlib
import itertools
import json
import os
import pkgutil
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from benchmarks import cases, report
from benchmarks.harness import Case, MissingDataError, measure

FAMILIES = [module.name for module in pkgutil.iter_modules(cases.__path__) if not module.name.startswith("_")]
THREAD_LIMITS = ["OMP", "OPENBLAS", "MKL", "RAYON"]
# The first two hold the peers' BLAS to an older kernel. The last denies a checkout the bytecode that installs have.
HANDICAPS = ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"]
RESULT_MARK = "result: "  # peers print things too


def family_module(family: str) -> Any:
    return importlib.import_module(f"benchmarks.cases.{family}")


def work(family: str, numbers: list[int]) -> None:
    for number in numbers:
        try:
            result = measure(family_module(family).CASES[number])
        except MissingDataError as error:
            result = {"skipped": str(error)}
        print(RESULT_MARK + json.dumps(result), flush=True)


def run(family: str, match: str) -> Iterator[tuple[Case, dict[str, Any]]]:
    """Cases run in child processes, because libraries read their thread limits at import."""
    every = family_module(family).CASES
    chosen = [number for number, case in enumerate(every) if match in case.name]
    for (threads, extra), group in itertools.groupby(chosen, lambda n: (every[n].threads, every[n].environment)):
        numbers = list(group)
        limits = {f"{library}_NUM_THREADS": str(threads) for library in THREAD_LIMITS}
        inherited = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
        command = [sys.executable, "-m", "benchmarks", family, "--worker", *map(str, numbers)]
        with subprocess.Popen(
            command, env=inherited | limits | dict(extra), stdout=subprocess.PIPE, text=True
        ) as child:
            lines = (line.removeprefix(RESULT_MARK) for line in child.stdout or () if line.startswith(RESULT_MARK))
            yield from ((every[number], json.loads(line)) for number, line in zip(numbers, lines, strict=False))
        if child.returncode:
            sys.exit(f"The {family} benchmarks failed.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"any of {', '.join(FAMILIES)} (default: all)")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--match", default="", help="run only the cases whose names hold this text")
    choice.add_argument("--write", action="store_true", help="put the tables in docs/benchmarks.md")
    parser.add_argument("--worker", nargs="+", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"no family named {unknown.pop()!r}; there are {', '.join(FAMILIES)}")
    if options.worker:
        work(options.families[0], options.worker)
        return
    for family in options.families or FAMILIES:
        title, rows = family_module(family).TITLE, []
        print(f"\n{title}\n{report.HEADER}", flush=True)
        for case, result in run(family, options.match):
            rows.append(report.table_row(case, result))
            print(rows[-1], flush=True)
        if options.write:
            report.write_section(title, rows)


main()
