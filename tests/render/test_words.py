import math
import string

import pytest

from trivium.render.cells import number, plain, show, signed_sum
from trivium.render.words import LANGUAGES, Words, strings


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.7999999999999999, "0.8"),
        (3.0, "3"),
        (-0.0, "0"),
        (100.0, "100"),
        (12.345678, "12.345678"),
        (1.7e9 + 11, "1700000011"),
        (math.sqrt(2), "1.4142"),
        (1 / 45, "0.02222"),
        (2.56e-6, "0.00000256"),
        (1 / 3e9, "3.333e-10"),
        (1e200, "1e200"),
        (-math.inf, "-∞"),
        (math.nan, "NaN"),
    ],
)
def test_numbers(value, text):
    assert number(value) == text


def test_vectors_sums_and_control_characters():
    assert show((1.0, -0.5)) == "(1, -0.5)"
    assert show(tuple(range(100))).endswith("11, …)")
    assert signed_sum([(-1, "x"), (0, "y"), (2.5, "z"), (-1, "")]) == "-x + 2.5z - 1"
    assert plain("a\x1b[2J\nb\u202e好") == r"a\x1b[2J\nb\u202e好"


def test_every_string_is_in_every_language_with_the_same_fields():
    for key, texts in strings().items():
        assert tuple(texts) == LANGUAGES, key
        en, zh = ({field for _, field, _, _ in string.Formatter().parse(text) if field} for text in texts.values())
        assert en == zh, key


def test_plurals_and_braces_in_a_field():
    say = Words("en")
    assert [say("descent.converged", n=n) for n in (1, 2)] == ["Converged after 1 step.", "Converged after 2 steps."]
    assert say("common.prediction", label="{n}") == "Prediction: {n}."


def test_an_unknown_language_is_refused():
    with pytest.raises(ValueError, match="en, zh"):
        Words("fr")
