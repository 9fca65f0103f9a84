"""Finding other people in a text: what the four detectors share, and the first of them. Each errs as its use demands.

- `other_people_in` tells an officer who else a memory concerns, and names only people who are surely there.
- `bystanders.py` decides whether a redaction leaves a sentence, so a given name or a place in a list is enough.
- `privacy/access/third_parties.py` holds text back from an access report, and errs towards finding someone.
- `privacy/people/name_detection.py` fills the list of people, and takes only full names and contact details.
"""

import tomllib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.identities import Identities, key_of
from ebbing.erasure.matcher import MatchReason
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.selector import Selector
from ebbing.model.names import Name, Span, key_size, keys_in, name_of
from ebbing.model.person import Person, identifier_of, identifiers_in, is_identifier
from ebbing.model.records import Record
from ebbing.model.words import field_strings, fold
from ebbing.policy.screening import Category, find_sensitive
from ebbing_resources import read_text

_MOST_SUGGESTED = 8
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


@dataclass(frozen=True)
class OtherPeople:
    others: dict[int, list[str]] = field(default_factory=dict)  # by memory number
    possible_aliases: list[str] = field(default_factory=list)


def other_people_in(tx: ReadTransaction, plan: ErasurePlan) -> OtherPeople:
    """For an erasure by subject. An alias is only suggested, for the officer to add."""
    selector, people, seen = plan.selector, OtherPeople(), Counter[str]()
    if not selector.names or len(plan.ids) == len(plan.undecided):
        return people
    own = {name.key for name in selector.names}
    known = KnownPeople(name for name in map(name_of, tx.tables.mentions.subjects()) if name.key not in own)
    for record in tx.tables.memories.each([number for number in plan.ids if number not in plan.undecided]):
        if found := _others_in(record, selector, known):
            people.others[record.number] = found
        if plan.why(record.number) in (MatchReason.TAGGED, MatchReason.MENTIONS) and record.number not in plan.spared:
            seen.update(_own_identifiers(selector.person, record))
    splits = (change for change in Identities(tx).changes if change.other and key_of(change.other) in own)
    split_off = {key_of(name) for change in splits for name in change.names}
    likely = [name for name, _ in seen.most_common() if key_of(name) not in split_off]
    people.possible_aliases.extend(likely[:_MOST_SUGGESTED])
    return people


def _others_in(record: Record, selector: Selector, known: KnownPeople) -> list[str]:
    """The people that some memory is tagged with, and any e-mail address or phone number."""
    text = "\n|\n".join([record.latest.text, *field_strings(record.latest.fields)])
    named = (name.given for name in known.named_in(selector.masked(text)))  # "Ana" is nobody else in "Ana Ruiz"
    # From the text as it is: masking ana.ruiz.work@example.com would leave an address that nobody has.
    contacts = (text[start:end] for start, end in others_contacts(selector.person, text))
    tagged = (tag for tag in record.subjects if not selector.is_tag(tag))
    return list({name_of(name).key: name for name in (*dict.fromkeys([*named, *contacts]), *tagged)}.values())


def _own_identifiers(person: Person, record: Record) -> set[str]:
    """Those that adjoin the name or spell it. Any other in the same text is as likely someone else's."""
    text = "\n".join([record.latest.text, *field_strings(record.latest.fields)])
    found = [*identifiers_in(text), *(identifier_of(tag) for tag in record.subjects if is_identifier(tag))]
    own = (*person.adjoining(text), *filter(person.is_spelled_by, found))
    return {each.written for each in own if not person.is_identified(each.written)}
