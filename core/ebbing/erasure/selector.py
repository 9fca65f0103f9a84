"""What an erasure, a hold or an access report applies to."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TypedDict

from ebbing.model.checks import checked_list, checked_mapping, checked_name, optional_name, optional_text
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import parse_id
from ebbing.model.moments import NEVER, Moment
from ebbing.model.names import Name, masked
from ebbing.model.person import Person
from ebbing.model.records import Record

MOST_ALIASES = 50
_ENTRY_ID = re.compile(r"(?:[0-9a-f]{8}/)?[a-z]+(?:-[a-z]+)?:[0-9]+")


class SelectorKind(StrEnum):
    SUBJECT = "subject"
    REQUEST = "request"
    RUN = "run"
    SOURCE = "source"
    SCOPE = "scope"
    ID = "id"


class SelectorArguments(TypedDict, total=False):
    run: str | None
    source: str | None
    aliases: Iterable[str] | None
    spare: Iterable[str] | None
    redact: Iterable[str] | Mapping[str, str] | None
    take: Iterable[str] | None
    take_possible: bool
    spare_possible: bool


@dataclass(frozen=True)
class Choices:
    """What the officer changed in the preview, by memory id."""

    spared: frozenset[int] = frozenset()
    added: frozenset[int] = frozenset()
    redacted: Mapping[int, str] = field(default_factory=dict)  # the wording to keep; empty masks the person's names
    redone: Mapping[int, Record] = field(default_factory=dict)  # in a replay: what the first redaction left
    take_rest: bool | None = None  # the possible mentions not named above: taken, spared, or None for undecided
    entries: Mapping[str, str] = field(default_factory=dict)  # "spared", "redacted" or "erased", by ids like "source:7"

    @classmethod
    def of(
        cls,
        spare: object = None,
        redact: object = None,
        take: object = None,
        take_possible: bool = False,
        spare_possible: bool = False,
    ) -> "Choices":
        entries: dict[str, str] = {}

        def memories(ids: Iterable[object], fate: str) -> Iterator[object]:
            for id_ in ids:
                if not (isinstance(id_, str) and _ENTRY_ID.fullmatch(id_)):
                    yield id_
                elif entries.setdefault(id_, fate) != fate:
                    raise InvalidInputError(f"The entry {id_} can be spared, redacted or taken, but only one of these.")

        taken = frozenset(map(parse_id, memories(checked_list(take, "take"), "erased")))
        spared = frozenset(map(parse_id, memories(checked_list(spare, "spare"), "spared")))
        if not isinstance(redact, Mapping):
            redact = dict.fromkeys(checked_list(redact, "redact"))
        wordings = {id_: optional_text(text, "The wording") for id_, text in checked_mapping(redact, "redact").items()}
        redacted = {parse_id(id_): wordings[str(id_)] for id_ in memories(wordings, "redacted")}
        if any(wordings.get(id_) for id_ in entries):
            raise InvalidInputError("Only a memory can be redacted to a wording of your own.")
        if spared & redacted.keys():
            raise InvalidInputError("A memory can be spared or redacted, not both.")
        if spared & taken:
            raise InvalidInputError("A memory can be taken or spared, not both.")
        if take_possible and spare_possible:
            raise InvalidInputError("The possible mentions that are left can be taken or spared, not both.")
        rest = bool(take_possible) if take_possible or spare_possible else None
        return cls(spared, taken, redacted, take_rest=rest, entries=entries)

    def with_entry(self, id_: str, fate: str) -> "Choices":
        return replace(self, entries={**self.entries, id_: str(fate)})

    def takes(self, id_: int) -> bool | None:
        """Of a possible mention: whether it is taken or spared, or None if it is undecided."""
        if id_ in self.spared:
            return False
        return True if id_ in self.added or id_ in self.redacted else self.take_rest

    def deciding(self, ids: Iterable[int], take: bool | None) -> "Choices":
        """Take or spare these possible mentions, or with None undo that."""
        chosen = frozenset(ids)
        spared, added = self.spared - chosen, self.added - chosen
        return replace(
            self,
            spared=spared | chosen if take is False else spared,
            added=added | chosen if take else added,
            redacted={id_: wording for id_, wording in self.redacted.items() if id_ not in chosen},
        )

    def taking(self, id_: int, *, offered: bool, wording: str | None = None) -> "Choices":
        """With a wording, even an empty one, it is redacted and not erased."""
        rest = self.deciding([id_], None)
        added = rest.added | {id_} if offered or id_ in self.added else rest.added
        return replace(rest, added=added, redacted={**rest.redacted, **({} if wording is None else {id_: wording})})


@dataclass(frozen=True)
class Selector:
    by: SelectorKind
    value: str  # empty where only `choices.added` is meant
    within: str | None = None  # one scope; None searches them all
    with_offered: bool = False
    aliases: tuple[str, ...] = ()
    choices: Choices = field(default_factory=Choices)
    written_by: Moment = NEVER  # a replay leaves what was written after the erasure it repeats
    terms: Mapping[str, list[str]] = field(default_factory=dict)  # in a replay: hashes of each entry's `terms`
    home: str = ""  # the store with the register, where a request covers several

    @classmethod
    def of(
        cls,
        *,
        subject: str | None = None,
        request: str | None = None,
        scope: str | None = None,
        id: str | None = None,
        run: str | None = None,
        source: str | None = None,
        aliases: Iterable[str] | None = None,
        with_offered: bool = False,
        spare: Iterable[str] | None = None,
        redact: Iterable[str] | Mapping[str, str] | None = None,
        take: Iterable[str] | None = None,
        take_possible: bool = False,
        spare_possible: bool = False,
    ) -> "Selector":
        values = {
            SelectorKind.SUBJECT: subject,
            SelectorKind.REQUEST: request,
            SelectorKind.RUN: run,
            SelectorKind.SOURCE: source,
            SelectorKind.ID: id,
        }
        given = [(by, checked_name(value, f"The {by}")) for by, value in values.items() if value is not None]
        within = None if scope is None else checked_name(scope, "The scope")
        others, choices = checked_names(aliases), Choices.of(spare, redact, take, take_possible, spare_possible)
        if (others or choices.redacted) and subject is None:
            raise InvalidInputError("Aliases and redactions are about a person, so name the subject too.")
        if len(given) == 1:
            return cls(*given[0], within, bool(with_offered), others, choices)
        if within and not given:
            return cls(SelectorKind.SCOPE, within, within, choices=choices)
        raise InvalidInputError("Name one subject, request, run, source, scope or id. A scope may narrow the others.")

    @cached_property
    def person(self) -> Person:
        return Person((self.value, *self.aliases) if self.by is SelectorKind.SUBJECT else ())

    @property
    def names(self) -> list[Name]:
        return self.person.names

    @property
    def extent(self) -> str:
        """What a receipt says was searched."""
        return "one scope" if self.within else "every scope"

    def entry_prefix(self, store_id: str) -> str:
        """Each store numbers its own entries, so the ids of those in a request's other stores say which."""
        return "" if self.home in ("", store_id) else f"{store_id[:8]}/"

    def is_value(self, text: str) -> bool:
        # Stray spaces around a pasted reference must not make it match nothing.
        return bool(text) and text in (self.value, self.value.strip())

    def covers(self, scope: str) -> bool:
        return self.within in (None, scope)

    def is_tag(self, subject: str) -> bool:
        return self.person.is_tag(subject)

    def is_mentioned_in(self, text: str) -> bool:
        """By a whole name, address, number or id. A first name given as an alias may be anyone's."""
        return self.person.is_named_in(text)

    def is_theirs(self, name: str) -> bool:
        """Whether this tag or name is the person's, or has theirs in it."""
        return bool(name) and (self.is_tag(name) or self.is_mentioned_in(name))

    def is_certain(self, text: str, tags: Collection[str] = ()) -> bool:
        """Whether one text, seen alone, is certainly about the person. It reads nothing, so a write can ask."""
        return self.person.is_certain(text, tags)

    def checked_reference(self, reference: str | None) -> str:
        checked = optional_name(reference, "The reference")
        if self.person.matches(checked):
            raise InvalidInputError("The reference goes on the receipt, so it must not name the subject.")
        return checked

    def masked(self, text: str) -> str:
        return masked(text, self.names)


def checked_names(names: object) -> tuple[str, ...]:
    checked = tuple(dict.fromkeys(checked_name(name, "An alias").strip() for name in checked_list(names, "aliases")))
    if len(checked) > MOST_ALIASES:
        raise InvalidInputError(f"There are {len(checked)} aliases; the limit is {MOST_ALIASES}.")
    return checked
