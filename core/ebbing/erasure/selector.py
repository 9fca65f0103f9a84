"""What an erasure is aimed at."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from ebbing.model.checks import checked_name
from ebbing.model.errors import InvalidInputError
from ebbing.model.words import fold, is_unspaced, words


class By(StrEnum):
    SUBJECT = "subject"
    REQUEST = "request"
    SCOPE = "scope"
    ID = "id"


@dataclass(frozen=True)
class Selector:
    by: By
    value: str
    within: str | None = None  # one scope; None searches them all
    with_offered: bool = False

    @classmethod
    def of(
        cls,
        *,
        subject: str | None = None,
        request: str | None = None,
        scope: str | None = None,
        id: str | None = None,
        with_offered: bool = False,
    ) -> "Selector":
        aims = {By.SUBJECT: subject, By.REQUEST: request, By.ID: id}
        given = [(by, checked_name(value, f"The {by}")) for by, value in aims.items() if value is not None]
        within = None if scope is None else checked_name(scope, "The scope")
        if len(given) == 1:
            return cls(*given[0], within, bool(with_offered))
        if within and not given:
            return cls(By.SCOPE, within, within)
        raise InvalidInputError("Name one subject, request, scope or id. A scope may also narrow the others.")

    @cached_property
    def words(self) -> list[str]:
        """Each of these starts a word in any text that mentions the subject."""
        return self._name_characters or words(self.value, query=True)

    def is_tag(self, subject: str) -> bool:
        return self.by is By.SUBJECT and fold(subject).split() == fold(self.value).split()

    def is_mentioned_in(self, text: str) -> bool:
        """As whole words, whatever the case and accents; as a substring in scripts without spaces."""
        if self.by is not By.SUBJECT:
            return False
        if self._name_characters and "".join(self._name_characters) in fold(text).replace(" ", ""):
            return True
        return bool(self._mention and self._mention.search(self._searchable(text)))

    @cached_property
    def _name_characters(self) -> list[str]:
        """Of a name in an unspaced script, which texts may write with a space that the subject lacks.

        Two characters would meet across a space by chance.
        """
        characters = list("".join(fold(self.value).split()))
        return characters if len(characters) > 2 and all(map(is_unspaced, characters)) else []

    @cached_property
    def _is_address(self) -> bool:
        return bool(re.fullmatch(r"\S+@\S+", self.value.strip()))

    def _searchable(self, text: str) -> str:
        return fold(text) if self._is_address else f" {' '.join(words(text))} "

    @cached_property
    def _mention(self) -> re.Pattern[str] | None:
        if self._is_address:
            # ana@example.com is not part of mary.ana@example.com, nor of ana@example.com.au.
            address = re.escape(fold(self.value.strip()))
            return re.compile(rf"(?<![a-z0-9_])(?<![a-z0-9][.+-]){address}(?![a-z0-9_]|[.-][a-z0-9])")
        given = words(self.value, query=True)
        if not given:
            return None
        # A name in an unspaced script is written with or without a space between its parts.
        joined = words("".join(self.value.split()), query=True) if all(map(is_unspaced, given)) else []
        return re.compile("|".join(_pattern(form) for form in (given, joined) if form))


def _pattern(found: list[str]) -> str:
    parts = []
    for word in found:
        if not is_unspaced(word):
            parts.append(f" {re.escape(word)}(?= )")
        elif len(word) == 1:
            parts.append(f" {word}\\S?")
        else:
            parts.append(f" {word}(?: {word[1]}(?= ))?")  # where a stored run ends, its last character follows
    return "".join(parts)
