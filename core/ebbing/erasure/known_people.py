"""What the detectors of other people in a text share. Each of the four errs its own way, as its use demands.

- `other_people.py` tells an officer who else a memory concerns, and names only people who are surely there.
- `bystanders.py` decides whether a redaction keeps a sentence, so a given name or a place in a list is enough.
- `privacy/access/third_parties.py` holds text back from an access report, and errs towards finding someone.
- `privacy/people/name_detection.py` fills the list of people, and takes only full names and contact details.
"""

import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any

from ebbing.model.names import Name, Span, key_size, keys_in
from ebbing.model.person import Person
from ebbing.model.words import fold
from ebbing.policy.screening import Category, find_sensitive
from ebbing_resources import read_text

_LONGEST_NAME_WORDS = 8


class KnownPeople:
    """Finds any of many names in one pass over a text."""

    def __init__(self, names: Iterable[Name]) -> None:
        self._by_key = {name.key: name for name in names}
        self._sizes = {size for size in map(key_size, self._by_key) if size <= _LONGEST_NAME_WORDS}
        self.names = self._by_key.values()

    def named_in(self, text: str) -> list[Name]:
        return [self._by_key[key] for key in dict.fromkeys(keys_in(text, self._sizes)) if key in self._by_key]


def others_contacts(person: Person, text: str) -> list[Span]:
    """Where the text has e-mail addresses and phone numbers that are not this person's."""
    found = find_sensitive(text, (Category.EMAIL, Category.PHONE))
    return [(each.start, each.end) for each in found if not person.is_identified(text[each.start : each.end])]


@cache
def short_forms() -> dict[str, set[str]]:
    """English given names, each with its nicknames."""
    from nicknames import NickNamer

    return dict(NickNamer().nickname_lookup)


@cache
def directory_lists() -> dict[str, Any]:
    return tomllib.loads(read_text("directory.toml"))


@cache
def directory_words(name: str) -> frozenset[str]:
    """One of the lists of names and their cues in directory.toml, folded."""
    return frozenset(fold(directory_lists()["names"][name]).split())
