"""Headings and narration in the reader's language, from the one table in strings.toml."""

import functools
import string
import tomllib
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from trivium.render.cells import show

LANGUAGES = ("en", "zh")


@functools.cache
def strings() -> dict[str, dict[str, str]]:
    """Each "section.name" with its text in each language."""
    sections = tomllib.loads(files("trivium.render").joinpath("strings.toml").read_text(encoding="utf-8"))
    return {f"{section}.{name}": texts for section, entries in sections.items() for name, texts in entries.items()}


class Words(string.Formatter):
    """`say = Words("zh")`, then `say("section.name", field=value)`."""

    def __init__(self, lang: str) -> None:
        if lang not in LANGUAGES:
            raise ValueError(f"lang must be one of {', '.join(LANGUAGES)}, not {lang!r}")
        self.lang = lang

    def __call__(self, key: str, /, **fields: object) -> str:
        return self.format(strings()[key][self.lang], **fields)

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec:
            one, many = format_spec.split("/")
            return one if value == 1 else many
        return show(value)

    def each(self, *keys: str) -> list[str]:
        return [self(key) for key in keys]

    def sentences(self, *sentences: str) -> str:
        return self("common.space").join(filter(None, sentences))

    def listing(self, items: Iterable[object]) -> str:
        return self("common.comma").join(map(show, items))
