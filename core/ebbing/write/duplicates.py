"""Recognising what has been said before, so that repeating it adds a count and not another memory."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ebbing.engine.integrity import intact, pinned_sources
from ebbing.engine.memory_builder import changed_pins
from ebbing.engine.status_flags import stated_confidence, verdict_on
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.claims import Claim
from ebbing.model.enums import Action, Tier, Verdict
from ebbing.model.equivalence import gist, normal_spelling
from ebbing.model.records import Record, stored_object
from ebbing.model.words import spaced
from ebbing.policy.rules import KindRule
from ebbing.signing.digests import digest, encode_text
from ebbing.storage.batches import batches
from ebbing.storage.claims import ClaimHashes, Rank
from ebbing.write.draft import Draft

# Says whether the writer had been given this claim by a recall.
WasRecalled = Callable[[Claim], bool]

_LIKENESS = encode_text("likeness/1")
CANDIDATES = 200
_MOST_SUPPORTERS = _MOST_WORDINGS = 20
# The first may differ between repeats, and the text spells out the others.
_NOT_COMPARED = ("confidence", "title", "steps")
_ORDER_MATTERS = ("relation", "procedure")


def likeness(scope: str, draft: Draft, rule: KindRule) -> bytes:
    """Memories that may be the same share this. Working memory shares it by run."""
    if rule.tier is Tier.WORKING:
        return working_likeness(scope, draft.run)
    if rule.key:
        topic = " ".join(str(stored_object(draft.fields).get(name)) for name in rule.key)
    else:
        topic = " ".join(Claim.of(draft.text).topic) if is_claim(draft.kind, rule) else spaced(draft.text)[1:-1]
    parts = (_LIKENESS, encode_text(scope), encode_text(draft.kind), encode_text(topic or draft.text))
    return hashlib.sha256(b"".join(parts)).digest()[:8]


def working_likeness(scope: str, run: str) -> bytes:
    return digest("working/1", scope, run)[:8]


def possible_duplicates(tx: WriteTransaction, scope: str, key: bytes, draft: Draft, rule: KindRule) -> list[Record]:
    """Newest first. What is active at once may be written any number of times, unless a person rejected it."""
    if rule.tier is Tier.WORKING:
        return []
    waits = (rule.needs_confirmation or draft.quarantine) and not draft.key  # two keys may hold the same words
    if not waits and not tx.may_be_rejected(key):
        return []
    found = tx.tables.memories.with_likeness(key, CANDIDATES)
    is_indexed = waits and is_claim(draft.kind, rule) and not rule.key
    numbers = [number for number, id_ in found if (waits and not is_indexed) or tx.chain.is_rejected(id_)]
    if is_indexed:  # any number of claims may share a likeness, as "Invoice 7 is for 10 euros" does with other invoices
        update_claim_index(tx)
        keys = keys_of(scope, draft.kind, draft.text, draft.subjects)
        numbers = sorted({*numbers, *tx.tables.claims.stating(keys, draft.subjects, CANDIDATES)})[::-1]
    records = intact(tx, tx.tables.memories.load(numbers)) if numbers else []
    wanted = (scope, draft.kind, _key_values(draft.fields, rule))
    return [r for r in records if (r.scope, r.kind, _key_values(r.latest.fields, rule)) == wanted]


def _key_values(fields: str, rule: KindRule) -> list[str]:
    return [str(stored_object(fields).get(name)) for name in rule.key]


def original_of(
    tx: WriteTransaction, draft: Draft, replaces: tuple[int, ...], candidates: list[Record]
) -> Record | None:
    if not candidates:
        return None
    rule = tx.policy.rule(draft.kind)
    statement = claim_text(draft.kind, rule, draft.text)
    candidates = [record for record in candidates if claim_text(draft.kind, rule, record.latest.text) == statement]
    pinned = pinned_sources(tx, candidates)
    # A rejection sticks, however the repeat is pinned or tagged, until a source it was pinned to changes.
    for record in candidates:
        if tx.chain.is_rejected(record.id) and not changed_pins(record, pinned, None):
            return record
    for record in candidates:
        current = record.expires > tx.now and not record.tally.superseded_by
        has_room = len(record.tally.wordings) < _MOST_WORDINGS or not _is_new_wording(record, draft.text)
        if current and has_room and record.replaces == replaces and _same_setting(record, draft, rule):
            return record
    return None


def count_repeat(tx: WriteTransaction, record: Record, draft: Draft, writer: str, copied: bool) -> Record:
    rule, tally = tx.policy.rule(record.kind), record.tally
    supporters = with_support(tally.supporters, record.salt, draft, rule, copied)
    counted = record.with_tally(proposals=tally.proposals + 1, supporters=supporters)
    if len(tally.wordings) < _MOST_WORDINGS and _is_new_wording(record, draft.text):
        counted = counted.with_tally(wordings=(*tally.wordings, draft.text))
    if supporters != tally.supporters:
        counted = replace(counted, touched=tx.now)
    tx.update(Action.SUPPORTED if supporters != tally.supporters else Action.REPEATED, counted, actor=writer)
    return counted


def _is_new_wording(record: Record, text: str) -> bool:
    return normal_spelling(text) not in map(normal_spelling, (record.latest.text, *record.tally.wordings))


def is_copy(draft: Draft, rule: KindRule, inputs: list[Record], was_recalled: WasRecalled | None) -> bool:
    """Saying back what one was just told is no evidence for it."""
    if not rule.independent_runs:
        return False
    claim = Claim.of(draft.text)
    return bool(was_recalled and was_recalled(claim)) or any(claim.resembles(Claim.of(r.latest.text)) for r in inputs)


def statements(record: Record) -> list[str]:
    """The whole text and each of its sentences, since an episode repeats what its run found."""
    text = record.latest.text
    return list(dict.fromkeys([text, *re.split(r"(?<=[.!?])\s+|\n", text[:5_000])]))


def with_support(known: tuple[str, ...], salt: bytes, draft: Draft, rule: KindRule, copied: bool) -> tuple[str, ...]:
    if not (rule.independent_runs and draft.run and _is_confident(draft.fields, rule)) or copied or draft.quarantine:
        return known
    # Salted, so that the memory keeps no name of a run that its erasure would have to find.
    run = digest("run/1", salt, draft.run)[:6].hex()
    return known if run in known else (*known, run)[:_MOST_SUPPORTERS]


def _is_confident(fields: str, rule: KindRule) -> bool:
    return (stated_confidence(fields, rule) or 0) >= (rule.min_confidence or 0)


def _same_setting(record: Record, draft: Draft, rule: KindRule) -> bool:
    """Merging must lose no pin, no field, and no subject by which an erasure would look for it."""
    old, new = stored_object(record.latest.fields), stored_object(draft.fields)
    return (
        {pin.name: pin.version for pin in record.latest.pins} == draft.pins
        and set(draft.subjects).issubset(record.subjects)
        and bool(record.latest.quarantine) == bool(draft.quarantine)
        and _is_confident(record.latest.fields, rule) == _is_confident(draft.fields, rule)
        and all(old.get(name) == new.get(name) for name in {*old, *new}.difference(_NOT_COMPARED))
    )


def is_claim(kind: str, rule: KindRule) -> bool:
    return rule.needs_confirmation and not rule.text and kind not in _ORDER_MATTERS


def claim_text(kind: str, rule: KindRule, text: str) -> str:
    """What two memories of this kind must share to count as one."""
    if rule.text or kind == "relation":
        return text  # it spells out names
    return gist(text) if is_claim(kind, rule) else normal_spelling(text)


def keys_of(scope: str, kind: str, text: str, subjects: Sequence[str]) -> ClaimHashes:
    """They find the claims that a new one may repeat or contradict, however many others look like it."""

    def key(claim: Claim, *more: str) -> bytes:
        parts = (claim.topic or (text,), claim.amounts, claim.signs, claim.codes)
        return digest("claim/1", scope, kind, *map(" ".join, parts), *more)[:8]

    claim, people = Claim.of(text), sorted(subjects)
    question = key(claim.question, *people) if claim.question else b""
    return ClaimHashes(key(claim), digest("subjects/1", *people)[:8], question)


def update_claim_index(tx: WriteTransaction) -> None:
    """It follows the events, so it also covers imports, undoing, redactions and stores of earlier formats."""
    tables, kinds = tx.tables, tx.policy.kinds
    for batch in batches(tables.claims.unindexed([kind for kind in kinds if is_claim(kind, kinds[kind])])):
        records = tables.memories.load(batch)
        rows = ((r.number, keys_of(r.scope, r.kind, r.latest.text, r.subjects), _rank(tx, r)) for r in records)
        tables.claims.save(rows)
    tables.claims.mark_indexed()


def _rank(tx: WriteTransaction, record: Record) -> Rank:
    verdict, tally = verdict_on(record, tx.chain), record.tally
    if verdict is Verdict.REJECTED:
        return Rank.REJECTED
    if tally.superseded_by:
        return Rank.SUPERSEDED
    if verdict is Verdict.CONFIRMED:
        return Rank.CONFIRMED
    return Rank.SUPPORTED if len(tally.supporters) > 1 else Rank.PROPOSED
