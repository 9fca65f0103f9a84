"""What an erasure records of the officer's decisions on possible mentions, and how it redacts one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ebbing.engine.ledger_sync import token_of
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure import undecided
from ebbing.erasure.mention_certainty import without_mention
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.selector import SelectorKind
from ebbing.erasure.side_records import Fate
from ebbing.erasure.store_search import passage_of
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.model.person import INITIAL, Person
from ebbing.signing.ledger import Entry, Ledger


def order_detail(tx: ReadTransaction, plan: ErasurePlan) -> dict[str, object]:
    """What became of the possible mentions, in this step and those before it."""
    if not plan.selector.names:
        return {}
    counts, earlier = plan.mention_counts, plan.earlier
    # While it is unfinished, all that was spared is noted, so that the next step need not be told again.
    judged = sorted(plan.ids[number] for number in plan.spared if number in plan.possible or counts["undecided"])
    terms = {id_: undecided.term_hashes(tx, entry.terms) for id_, entry in plan.entries.items() if entry.terms}
    return {
        **({"terms": terms, "open": plan.undecided_entries} if terms else {}),
        "possible": counts | {"taken": counts["taken"] + earlier.taken},
        "undecided": sorted(plan.ids[number] for number in plan.undecided),
        "judged": judged,
        "entries": plan.chosen if counts["undecided"] else {},
        "person": undecided.name_hashes(tx, plan.selector.names) if judged or counts["undecided"] else [],
        "decides": list(map(token_of, earlier.orders)),
        **({"continues": earlier.orders[-1].seq} if earlier.orders else {}),
    }


def with_reopened_entries(tx: ReadTransaction, plan: ErasurePlan, step: Mapping[str, Any]) -> Mapping[str, Any]:
    """A later step's detail. What was taken under a hold, and cannot go at its release, is undecided again."""
    if not (stuck := [id_ for id_ in plan.undecided_entries if plan.chosen.get(id_) == Fate.HELD]):
        return step
    counts = step["possible"]
    return {
        **step,
        "possible": counts | {"taken": counts["taken"] - len(stuck), "undecided": counts["undecided"] + len(stuck)},
        "open": [*step["open"], *stuck],
        "person": step["person"] or undecided.name_hashes(tx, plan.selector.names),
    }


def with_wordings(tx: ReadTransaction, plan: ErasurePlan) -> ErasurePlan:
    """Masking the given names would leave a possible mention as it is, so what it was listed for is struck too."""
    selector, wordings = plan.selector, {}
    for record in tx.records(plan.ids[number] for number in plan.redacted if number in plan.possible):
        if not selector.choices.redacted.get(record.id):
            text = record.latest.text
            wordings[record.id] = without_mention(selector.person, selector.masked(text), plan.possible[record.number])
            if wordings[record.id] == text:
                raise InvalidInputError(
                    f"The text of memory {format_id(record.id)} has no name to mask. Say which words stay, or erase it."
                )
    choices = replace(selector.choices, redacted={**selector.choices.redacted, **wordings})
    return replace(plan, selector=replace(selector, choices=choices)) if wordings else plan


def hashed_namesakes(tx: ReadTransaction, ledger: Ledger, plan: ErasurePlan) -> Entry:
    """How an import knows a spared namesake."""
    selector, texts, marks = plan.selector, set[str](), set[str]()
    spared = {*selector.choices.spared, *(plan.ids[number] for number in plan.spared)}
    numbers = sorted(tx.tables.memories.numbers_of(spared).values()) if selector.by is SelectorKind.SUBJECT else []
    # A later step may lack the names, but the ledger finds them in a namesake's text.
    erased = ledger.erased() if numbers and not selector.names else None
    for record in tx.tables.memories.each(numbers):
        text, tags = passage_of(record).whole, record.subjects
        person = Person(erased.names_in(text).values()) if erased else selector.person
        if person.matches(text, tags) and not person.is_identified(text, tags):
            texts.update(ledger.text_hash(revision.text) for revision in record.revisions)
            marks.update(mark.key for mark in person.marks(text, tags) if mark.kind != INITIAL)
    return {"spared_texts": sorted(texts), "namesakes": sorted(ledger.keyed("namesake", mark) for mark in marks)}
