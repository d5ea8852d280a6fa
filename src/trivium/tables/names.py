"""Finding columns by the names that people type."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from trivium.tables.wording import listed, quoted


def loose_name(name: str) -> str:
    """A name without its case, padding, and choice of space, hyphen or underscore."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def match_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """For each wanted name that has one, the name that equals it, or else the only one that loosely does."""
    wanted, exact = list(wanted), set(names)
    alike: dict[str, list[str]] = {}
    for name in exact.difference(wanted):
        alike.setdefault(loose_name(name), []).append(name)
    found = {}
    for name in wanted:
        if name in exact:
            found[name] = name
        elif len(candidates := alike.pop(loose_name(name), [])) == 1:
            found[name] = candidates[0]
    return found


def find_column(names: Sequence[str], wanted: str | int) -> str:
    """The column meant by a name, a position from 1, "first" or "last". A name comes before the others."""
    wanted = str(wanted)
    if found := match_names([wanted], names):
        return found[wanted]
    key = wanted.strip().lower()
    if key in ("first", "last"):
        return names[0 if key == "first" else -1]
    if key.isdecimal():
        if not 1 <= int(key) <= len(names):
            raise ValueError(f"there is no column {key}: positions run from 1 to {len(names)}")
        return names[int(key) - 1]
    by_loose_name = {loose_name(name): name for name in names}
    near = difflib.get_close_matches(loose_name(wanted), by_loose_name, n=1)
    hint = f"Did you mean {quoted(by_loose_name[near[0]])}?" if near else f"The columns are {listed(names, 20)}."
    raise ValueError(f"there is no column {quoted(wanted)}. {hint}")


def require_usable(names: Iterable[str]) -> None:
    if patterns := [name for name in names if name.startswith("^") and name.endswith("$")]:
        raise ValueError(f"rename column {listed(patterns)}: Polars takes a name from ^ to $ for a pattern")


def distinct_names(names: Iterable[str]) -> list[str]:
    """Every column gets a name of its own: an unnamed third is "column3", and a second "x" is "x_2"."""
    names = list(names)
    written, result = set(names), dict[str, None]()
    copies: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        stem = chosen = name or f"column{position}"
        while chosen in result or (chosen != name and chosen in written):
            copies[stem] = copies.get(stem, 1) + 1
            chosen = f"{stem}_{copies[stem]}"
        result[chosen] = None
    return list(result)
