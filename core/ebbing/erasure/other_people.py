"""Who else a memory concerns, and what else its subject may go by."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ebbing.engine.signed_records import stored_requests
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.reach import MatchReason
from ebbing.erasure.selector import Selector
from ebbing.model.names import Name, key_size, keys_in, name_of
from ebbing.model.person import Person, identifier_of, identifiers_in, is_identifier
from ebbing.model.records import Record
from ebbing.model.words import field_strings
from ebbing.policy.screening import Category, find_sensitive

_CONTACTS = (Category.EMAIL, Category.PHONE)
_LONGEST_NAME_WORDS = 8
_MOST_SUGGESTED = 8


class Others:
    """Knows the people that some memory is tagged with, and any e-mail address or phone number."""

    def __init__(self, tx: ReadTransaction, selector: Selector, also: Iterable[str] = ()) -> None:
        self._selector = selector
        self._known: dict[str, Name] = {n.key: n for n in map(name_of, (*tx.tables.mentions.subjects(), *also))}
        for name in selector.names:
            self._known.pop(name.key, None)
        self._sizes = {size for size in map(key_size, self._known) if size <= _LONGEST_NAME_WORDS}

    def named_in(self, text: str) -> list[str]:
        rest = self._selector.masked(text)  # or "Ana" would be someone else in "Ana Ruiz"
        known = (self._known[key].given for key in keys_in(rest, self._sizes) if key in self._known)
        # From the text as it is: masking ana.ruiz.work@example.com would leave an address that nobody has.
        written = (text[found.start : found.end] for found in find_sensitive(text, _CONTACTS))
        contacts = (contact for contact in written if not self._selector.person.is_identified(contact))
        return list(dict.fromkeys([*known, *contacts]))

    def of(self, record: Record) -> list[str]:
        tagged = (tag for tag in record.subjects if not self._selector.is_tag(tag))
        text = "\n|\n".join([record.latest.text, *field_strings(record.latest.fields)])
        return list({name_of(name).key: name for name in (*self.named_in(text), *tagged)}.values())


@dataclass(frozen=True)
class OtherPeople:
    others: dict[int, list[str]] = field(default_factory=dict)  # by memory number
    possible_aliases: list[str] = field(default_factory=list)


def other_people_in(tx: ReadTransaction, plan: ErasurePlan) -> OtherPeople:
    """For an erasure by subject. An alias is only suggested, for the officer to add."""
    selector, company, seen = plan.selector, OtherPeople(), Counter[str]()
    if not selector.names or len(plan.ids) == len(plan.undecided):
        return company
    others = Others(tx, selector)
    for record in tx.tables.memories.each([number for number in plan.ids if number not in plan.undecided]):
        if found := others.of(record):
            company.others[record.number] = found
        if plan.why(record.number) in (MatchReason.TAGGED, MatchReason.MENTIONS) and record.number not in plan.spared:
            seen.update(_own_identifiers(selector.person, record))
    company.possible_aliases.extend(name for name, _ in seen.most_common(_MOST_SUGGESTED))
    return company


def _own_identifiers(person: Person, record: Record) -> set[str]:
    """Those that adjoin the name or spell it. Any other in the same text is as likely someone else's."""
    text = "\n".join([record.latest.text, *field_strings(record.latest.fields)])
    found = [*identifiers_in(text), *(identifier_of(tag) for tag in record.subjects if is_identifier(tag))]
    own = (*person.adjoining(text), *filter(person.is_spelled_by, found))
    return {each.written for each in own if not person.is_identified(each.written)}


def cautions_for(tx: ReadTransaction, plan: ErasurePlan, answering: str) -> list[str]:
    """Where the name would stay, and what to do about it."""
    cautions = [
        f"A scope or an agent is called {name}. While other memories bear that name, the erasure is partial."
        for name in tx.tables.labels.texts(plan.named_labels).values()
    ]
    kept = (r for r in stored_requests(tx) if r.number in plan.requests_kept and r.reference != answering)
    return cautions + [
        f"The {r.kind} request {r.reference} is open, and keeps the name until it is answered." for r in kept
    ]
