from fractions import Fraction

import pytest

from wvjax.text import decode, parse_fraction

WESTERN = ["1,0,Zoë\n", "sí,1,bo\n1,1,1\n", "“q”,€,–\n", "a,b\n" * 100_000 + "José,1\n", ""]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", WESTERN, ids=len)
def test_short_tables_and_late_accents(text, encoding):
    assert decode(text.encode(encoding), "file") == text


@pytest.mark.parametrize("text", ["yes,✓,ann\nann,✗,no\n0,0,0\n", "a,b\n−1,1\n", "李,👍\n"])
def test_symbols_in_utf_8_are_not_taken_for_another_encoding(text):
    assert decode(text.encode(), "file") == text


@pytest.mark.parametrize("text", ["BM25,dense\n1,0\n", "ID3,José\n1,0\n", "a,b\n1,0\n\x1a"])
def test_text_that_resembles_a_binary_format(text):
    assert decode(text.encode(), "file") == text


def test_binary_data_is_refused():
    with pytest.raises(ValueError, match="picture is not text"):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "picture")


@pytest.mark.parametrize(
    ("text", "value"), [("0.1", Fraction(1, 10)), (" −2 / 3", Fraction(-2, 3)), ("1e3", 1000)]
)
def test_fractions_are_exact(text, value):
    assert parse_fraction(text) == value


@pytest.mark.parametrize("text", ["", "1/0", "1/", "nan", "inf", "1e999999999", "1/2/3", "half"])
def test_what_is_no_fraction_is_refused(text):
    with pytest.raises(ValueError, match="is not a"):
        parse_fraction(text)
