"""Whose memory it is, judging by the path it is filed under."""

import re
from itertools import pairwise

_PRECEDES_USER = {"user", "users", "actor", "actors", "customer", "customers"}
# Labels that name a collection, not a person.
_COLLECTIONS = {
    *_PRECEDES_USER,
    *("memories", "memory", "facts", "notes", "preferences", "prefs", "profile", "profiles", "episodes"),
    *("episodic", "semantic", "procedural", "instructions", "docs", "documents", "chat", "chats"),
    *("triples", "collection", "examples", "prompts", "summaries", "history", "info", "data", "settings", "filesystem"),
}
_USER_ID = re.compile(r"(?:user|usr|u|customer|cust|actor)(?:[-_:#].+|\d+)|.+@.+", re.IGNORECASE)


def marked_owner(labels: list[str]) -> tuple[str, ...]:
    return tuple([label for before, label in pairwise(labels) if before.lower() in _PRECEDES_USER and label][:1])


def owners_of(labels: list[str]) -> tuple[str, ...]:
    """LangGraph has no owner as such, so this goes by the usual ways of naming a namespace."""
    people = [label for label in labels if label.strip() and label.lower().removeprefix("user_") not in _COLLECTIONS]
    marked = [label for label in marked_owner(labels) if label in people]
    # An id that a topic follows, as in memories.user_42.food.
    ids = [label for label in people if _USER_ID.fullmatch(label) and not label.replace("_", "").isalpha()]
    return tuple(marked or ids[:1] or people[-1:])
