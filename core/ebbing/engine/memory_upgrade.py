"""Bringing the memories of a store from before format 3 under today's defaults. It needs only the write key."""

from dataclasses import replace

from ebbing.decay.importance import UNIMPORTANT_UNDER, estimate_importance
from ebbing.engine.integrity import intact
from ebbing.engine.quarantine import update_descendants
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.enums import SWEEPER, Action, Tier
from ebbing.model.moments import DAY, NEVER, Moment
from ebbing.model.records import Record, stored_object
from ebbing.policy.parser import old_terms
from ebbing.policy.rules import Policy


def is_upgraded(tx: ReadTransaction) -> bool:
    return not tx.chain.began_before_format_3 or tx.tables.events.first_store_event(Action.UPGRADED) is not None


def upgrade_store(tx: WriteTransaction) -> None:
    """Once, and before anything else is written: a later write could not be told from an old one."""
    tables = tx.tables
    for batch in tables.memories.record_batches(tables.memories.expiring_or_under(UNIMPORTANT_UNDER)):
        for record in intact(tx, batch):
            _upgrade_memory(tx, record)
    for number in tables.memories.quarantined_parents():
        for record in intact(tx, tables.memories.load([number])):
            update_descendants(tx, record)
    tx.log(Action.UPGRADED)


def upgraded(policy: Policy, record: Record, written: Moment, *, reweighed: bool) -> Record:
    """`written` is when its first event was, and `reweighed` whether a person has set its importance."""
    if not reweighed and _may_be_guessed(record):
        record = record.with_tally(guessed=1)
    return replace(record, expires=NEVER) if _has_dropped_term(policy, record, written) else record


def _upgrade_memory(tx: WriteTransaction, old: Record) -> None:
    reweighed = tx.chain.last(old.id, Action.REWEIGHED) is not None
    new = upgraded(tx.policy, old, tx.tables.events.first_time(old.number), reweighed=reweighed)
    if new.expires != old.expires:
        # Its commitment stays, so that decisions go on covering what the person saw.
        tx.renew(new.with_tally(lifted_expiry=old.expires), new.expires)
    elif new != old:
        tx.update(Action.UPGRADED, new)


def _may_be_guessed(record: Record) -> bool:
    """Old rows do not say. Whatever may have been a guess, ours or another product's, counts as one."""
    first = record.revisions[0]
    return record.importance < UNIMPORTANT_UNDER and (
        bool(record.fingerprint) or first.author == SWEEPER or record.importance == estimate_importance(first.text)
    )


def _has_dropped_term(policy: Policy, record: Record, written: Moment) -> bool:
    """Whether its expiry is a term of the old default, which the policy no longer has, and not its writer's wish."""
    rule, fields = policy.rule(record.kind), stored_object(record.revisions[0].fields)
    failed, keyed = fields.get("outcome") == "failed", bool(record.fingerprint)
    terms = old_terms(record.kind, in_session=keyed and rule.tier is Tier.WORKING)
    was_term = record.expires - written in [days * DAY for days in terms]
    return was_term and rule.expiry(written, NEVER, failed=failed, keyed=keyed) == NEVER
