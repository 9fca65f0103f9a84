"""Finding the claims that a new one may repeat or contradict, however many others look like it."""

from collections.abc import Sequence

from ebbing.engine.marks import verdict_on
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.claims import Claim
from ebbing.model.enums import Verdict
from ebbing.model.equivalence import gist, normal_spelling
from ebbing.model.records import Record
from ebbing.policy.rules import KindRule
from ebbing.signing.digests import digest
from ebbing.storage.batches import batches
from ebbing.storage.claims import ClaimHashes, Rank

_ORDER_MATTERS = ("relation", "procedure")


def is_claim(kind: str, rule: KindRule) -> bool:
    return rule.needs_confirmation and not rule.text and kind not in _ORDER_MATTERS


def claim_text(kind: str, rule: KindRule, text: str) -> str:
    """What two memories of this kind must share to count as one."""
    if rule.text or kind == "relation":
        return text  # it spells out names
    return gist(text) if is_claim(kind, rule) else normal_spelling(text)


def keys_of(scope: str, kind: str, text: str, subjects: Sequence[str]) -> ClaimHashes:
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
