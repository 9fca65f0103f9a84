"""Whose memory it is, judging by the path it is filed under."""

from itertools import pairwise

_PRECEDES_USER = {"user", "users", "actor", "actors", "customer", "customers"}


def marked_owner(labels: list[str]) -> tuple[str, ...]:
    return tuple([label for before, label in pairwise(labels) if before.lower() in _PRECEDES_USER and label][:1])
