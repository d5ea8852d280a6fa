"""Results as Markdown, and their place in the docs."""

import platform
import re
from pathlib import Path
from typing import Any

from benchmarks.harness import Case

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HEADER = "| Case | Threads | trivium | Fastest peer | Its figure | Ratio | Target |\n|---|--:|--:|---|--:|--:|--:|"


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def _ratio(ratio: float, target: float) -> str:
    return f"**{ratio:.{2 if ratio < 10 else 0}f}×**" + ("" if ratio >= target else " (short)")


def table_row(case: Case, result: dict[str, Any]) -> str:
    if "skipped" in result:
        cells = ["", f"not run: {result['skipped']}", "", ""]
    elif "bytes" in result:
        used, limit = result["bytes"], result["limit"]
        cells = [f"{used / 1e6:.3g} MB", "the limit", f"{limit / 1e6:.3g} MB", _ratio(limit / used, case.target)]
    else:
        ours, peers = result["ours"], result["peers"]
        notes = "".join(f" ({kind}: {', '.join(result[kind])})" for kind in ("missing", "outvoted") if result[kind])
        cells = [_duration(ours), notes.strip(), "", ""]
        if peers:
            fastest = min(peers, key=peers.get)
            cells[1:] = [fastest + notes, _duration(peers[fastest]), _ratio(peers[fastest] / ours, case.target)]
    return f"| {case.name} | {case.threads} | {' | '.join(cells)} | {case.target:.3g}× |"


def machine() -> str:
    import llvmlite.binding
    import numba
    import sklearn

    return (
        f"Processor `{llvmlite.binding.get_host_cpu_name()}`, {platform.system()}, "
        f"Python {platform.python_version()}, Numba {numba.__version__}, scikit-learn {sklearn.__version__}."
    )


def write_section(title: str, rows: list[str]) -> None:
    """Replace one family's section of the page, or add it at the end."""
    section = "\n".join([f"### {title}", "", machine(), "", HEADER, *rows, "", ""])
    page = PAGE.read_text(encoding="utf-8").rstrip() + "\n\n"
    old = re.compile(rf"^### {re.escape(title)}\n.*?(?=^#|\Z)", re.MULTILINE | re.DOTALL)
    page = old.sub(lambda _: section, page) if old.search(page) else page + section
    PAGE.write_text(page.rstrip() + "\n", encoding="utf-8")
