"""The one tokeniser for free text. Saved vocabularies depend on it, so its rules are part of the model format."""

import functools
import re
import unicodedata

# Scripts written without spaces: Thai and Lao, Myanmar, Khmer, the marks 々〆〇, kana, and the Han blocks.
_UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005-\u3007\u3041-\u309f\u30a1-\u30fa"
    "\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
)
_ASCII_TOKEN = re.compile(r"[a-z0-9_]+|\$")
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]")


def tokenize(text: str) -> list[str]:
    """The text's words, currency signs and emoji, in order, with case and width folded.

    A run of Chinese, Japanese or another script without spaces gives each character and each adjacent pair.
    It serves as the `analyzer` of scikit-learn's vectorisers.

    >>> tokenize("WIN £5, now!")
    ['win', '£', '5', 'now']
    >>> tokenize("很好看")
    ['很', '好', '看', '很好', '好看']
    """
    if text.isascii():
        return _ASCII_TOKEN.findall(text.lower())
    text = unicodedata.normalize("NFKC", text).casefold()
    tokens = []
    for run, word in _token_pattern().findall(text):
        if word:
            tokens.append(word)
        else:
            tokens += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return tokens


def has_unspaced_script(text: str) -> bool:
    """Whether the text holds a script in which counting spaces does not count words."""
    return not text.isascii() and _HAS_UNSPACED.search(text) is not None


@functools.cache
def _token_pattern() -> re.Pattern[str]:
    # `\w` leaves out combining marks, and so would cut Hindi or vowelled Arabic inside a word.
    marks = _characters(range(0x300, 0x2E00), ("Mn", "Mc"))
    signs = _characters(range(0x24, 0x2C00), ("Sc", "So")) + "\U0001f300-\U0001faff"
    letter = f"[^\\W{_UNSPACED}]"
    return re.compile(f"([{_UNSPACED}]+)|({letter}+(?:[{marks}]+{letter}*)*|[{signs}])")


def _characters(code_points: range, categories: tuple[str, ...]) -> str:
    return "".join(character for character in map(chr, code_points) if unicodedata.category(character) in categories)
