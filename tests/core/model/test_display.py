import pytest

from ebbing.model.display import hidden_count, one_line, visible


@pytest.mark.parametrize("hidden", "\x1b\x07\x9b\x7f\u200b\u202e\u2066\u2028\u3164\ufe0f\U000e0041")
def test_characters_that_hide_or_control_are_spelled_out(hidden):
    assert visible(f"a{hidden}b") == f"a⟦U+{ord(hidden):04X}⟧b"
    assert hidden_count(f"a{hidden}b") == 1


@pytest.mark.parametrize("text", ["café 设备 배포", "Lisbon ✈️", "two\nlines", "<b>bold</b>", "שלום"])
def test_ordinary_text_is_left_alone(text):
    assert visible(text) == text


def test_one_line_is_bounded_and_has_no_break():
    assert one_line("one\ntwo three", 8) == "one ↵ two…"
