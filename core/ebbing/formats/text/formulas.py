"""Keeping a spreadsheet from running a cell as a formula, and getting the text back."""

import re

_SIGNS = "=+\\-@＝＋－＠"
_BLANKS = r"\s\x00-\x1f\ufeff\u200b-\u200f"
_RUNS_AS_IT_STARTS = re.compile(f"[\t\r\n']|[{_BLANKS}]*+[{_SIGNS}]")
# A spreadsheet that expects semicolons or tabs starts a cell in the middle of ours. Lists with dashes are spared.
_BREAK = "(?<=[;\t\r\n])"
_FORMULA = f'(?=[ "]{{0,40}}+(?:[=＝]|[{_SIGNS}][^;\t\r\n]{{0,200}}?(?:\\w\\(|\\|)))'
_RUNS_AFTER_A_BREAK = re.compile(_BREAK + _FORMULA)
_GUARDED_AFTER_A_BREAK = re.compile(f"{_BREAK}'{_FORMULA}")


def harmless(text: str) -> str:
    """An apostrophe makes a spreadsheet take what follows as text."""
    text = _RUNS_AFTER_A_BREAK.sub("'", text)
    return f"'{text}" if _RUNS_AS_IT_STARTS.match(text) else text


def unguarded(cell: str) -> str:
    return _GUARDED_AFTER_A_BREAK.sub("", cell.removeprefix("'")) if "'" in cell else cell
