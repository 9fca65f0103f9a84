"""A store's numbers as arrays, with no text, so that a million memories fit in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# `importance` is the value at the write; `CHANGE` rows carry the later ones.
MEMORY = np.dtype(
    [
        ("number", "i8"),
        ("scope", "i8"),
        ("kind", "i8"),
        ("trusted", "?"),
        ("created", "i8"),
        ("expires", "i8"),
        ("importance", "f8"),
    ]
)
# What a row says of the present.
STATE = np.dtype(
    [("number", "i8"), ("kind", "i8"), ("importance", "f8"), ("marks", "i8"), ("touched", "i8"), ("expires", "i8")]
)
# Every event but a write that leaves no marks. `value` is the importance.
CHANGE = np.dtype([("memory", "i8"), ("at", "i8"), ("action", "i8"), ("marks", "i8"), ("value", "f8")])
# A pin holds from its revision until the next.
# Versions are coded as the row of their first mention by the source, or 0 if it never had them.
PIN = np.dtype([("memory", "i8"), ("source", "i8"), ("version", "i8"), ("until", "i8"), ("since", "i8")])
VERSION = np.dtype([("source", "i8"), ("at", "i8"), ("version", "i8")])


@dataclass(frozen=True)
class Columns:
    seq: int  # the newest audit event that these arrays reflect
    labels: dict[int, str]
    memories: Table  # one record, whose fields are whole columns of `MEMORY`: index it by field name only
    changes: Table
    pins: Table
    versions: Table
