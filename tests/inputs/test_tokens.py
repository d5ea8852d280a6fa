import pytest
from hypothesis import given
from hypothesis import strategies as st

from trivium._inputs.tokens import has_unspaced_script, tokenize


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("", []),
        ("Call 0800, it's FREE: $5!", ["call", "0800", "it", "s", "free", "$", "5"]),
        ("Straße ＡＢＣ cafe\u0301", ["strasse", "abc", "café"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("好看，很快", ["好", "看", "好看", "很", "快", "很快"]),
        ("iPhone很好", ["iphone", "很", "好", "很好"]),
        ("ｶﾒﾗ", ["カ", "メ", "ラ", "カメ", "メラ"]),
        ("good👍👍 €3", ["good", "👍", "👍", "€", "3"]),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_is_cut_alike_beside_other_letters(text):
    assert tokenize(text + " é") == [*tokenize(text), "é"]


def test_unspaced_scripts_are_told_from_others():
    assert has_unspaced_script("这本书")
    assert not has_unspaced_script("naïve")
