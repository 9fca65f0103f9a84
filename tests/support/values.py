"""Seeded values of every shape that a framework may store."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from uuid import UUID
from zoneinfo import ZoneInfo

JSON_SCALARS = [
    *(None, True, False, 0, -1, 34, 2**53 + 1, 2**63 - 1, 1.0, -0.0, 0.1, 1e300, 5e-324),
    *("", " ", "tea", " café\r\n", "设备\0清单", "e\u0301 👩‍👩‍👧", "a: b\nname: c", '{"q":"caf\\u00e9"}', "34", "null"),
    *("2026-03-29T01:30:00+05:45", "Zp/Zz+" + "iVBORw0KGgoZAAAANSUhEUg" * 50 + "=="),
]
PYTHON_SCALARS = [
    *(2**70, float("inf"), "\\ud800 \ud800", UUID(int=7), date(2020, 2, 29), time(7, 30, tzinfo=UTC), (1, ("a",)), ()),
    datetime(2026, 3, 29, 1, 30, 0, 5, timezone(timedelta(hours=5, minutes=45))),
    datetime(2026, 10, 25, 1, 30, fold=1, tzinfo=ZoneInfo("Europe/London")),
    datetime.fromisoformat("2026-01-01T12:00"),
]
_KEYS = ["text", "content", "name", "city", "zone", "Age", "a.b", "a", "b", "", "two\nlines", "ключ"]


def nested(dice, scalars=JSON_SCALARS, levels=3):
    def member(left):
        shape = dice.random() if left else 1
        if shape < 0.2:
            return nested(dice, scalars, left - 1)
        return [member(left - 1) for _ in range(dice.randrange(4))] if shape < 0.4 else dice.choice(scalars)

    return {key: member(levels) for key in dice.sample(_KEYS, dice.randrange(5))}


def deep(levels):
    value = {"z": "bottom", "a": 1}
    for level in range(levels - 1):
        value = [value] if level % 2 and level < levels - 2 else {"next": value, "level": level}
    return value
