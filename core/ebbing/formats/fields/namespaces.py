"""Whose memory it is, judging by the path it is filed under."""

from itertools import pairwise

_PRECEDES_USER = {"user", "users", "actor", "actors", "customer", "customers"}
# Labels that name a collection, not a person.
_COLLECTIONS = {
    *_PRECEDES_USER,
    *("memories", "memory", "facts", "notes", "preferences", "prefs", "profile", "profiles", "episodes"),
    *("episodic", "semantic", "procedural", "instructions", "docs", "documents", "chat", "chats"),
}


def marked_owner(labels: list[str]) -> tuple[str, ...]:
    return tuple([label for before, label in pairwise(labels) if before.lower() in _PRECEDES_USER and label][:1])


def owners_of(labels: list[str]) -> tuple[str, ...]:
    """LangGraph has no owner as such, so this goes by the usual ways of naming a namespace."""
    people = [label for label in labels if label.strip() and label.lower() not in _COLLECTIONS]
    return tuple([label for label in marked_owner(labels) if label in people] or people[-1:])
