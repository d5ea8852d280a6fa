"""The decisions about a file that a user can take out of our hands."""

from collections.abc import Sequence
from dataclasses import dataclass

from trivium._inputs.parameters import BOOLEAN, NONE, Rule, check_parameter, instance_of, integer, one_of

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_CHARACTER = Rule(lambda value: isinstance(value, str) and len(value) == 1 and value.isascii(), "one ASCII character")
_MARKS = Rule(
    lambda value: isinstance(value, list | tuple) and all(isinstance(mark, str) for mark in value), "a list of str"
)
_RULES = {
    "format": NONE | one_of("csv", "excel", "parquet", "jsonl"),
    "encoding": NONE | instance_of(str, "a str"),
    "separator": NONE | _CHARACTER | one_of("tab", "space"),
    "quote": NONE | _CHARACTER | one_of("none"),
    "skip": NONE | integer(0),
    "header": NONE | BOOLEAN,
    "sheet": NONE | instance_of(str | int, "a name or a position"),
    "decimal": NONE | one_of(".", ","),
    "dates": NONE | one_of("dmy", "mdy"),
    "missing": _MARKS,
    "keep": _MARKS,
}


@dataclass
class ReadOptions:
    """`read_table` describes each of these. None leaves the decision to the file's content."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    skip: int | None = None
    header: bool | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    keep: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.separator = _SEPARATOR_NAMES.get(str(self.separator), self.separator)
        for name, rule in _RULES.items():
            check_parameter("read_table", name, getattr(self, name), rule)
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"there is no encoding named {self.encoding!r}") from None

    def refuse(self, names: Sequence[str], kind_of_file: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"--{name} does not apply to {kind_of_file}")
