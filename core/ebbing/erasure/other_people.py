"""Who else a memory concerns, and what else its subject may go by."""

from collections import Counter
from dataclasses import dataclass, field

from ebbing.engine.signed_records import stored_requests
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.known_people import KnownPeople, others_contacts
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.reach import MatchReason
from ebbing.erasure.selector import Selector
from ebbing.model.names import name_of
from ebbing.model.person import Person, identifier_of, identifiers_in, is_identifier
from ebbing.model.records import Record
from ebbing.model.words import field_strings

_MOST_SUGGESTED = 8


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
    people.possible_aliases.extend(name for name, _ in seen.most_common(_MOST_SUGGESTED))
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
