"""What decisions and agents' reports add up to for one memory."""

from ebbing.model.enums import PERSON_ONLY, RUNS_SHIFT, Mark, Verdict
from ebbing.model.memory import TrackRecord
from ebbing.model.moments import to_datetime
from ebbing.model.records import Record, stored_object
from ebbing.policy.rules import KindRule
from ebbing.signing.digests import commitment
from ebbing.signing.review_chain import ReviewChain

_VERDICT_MARKS = {Verdict.CONFIRMED: Mark.CONFIRMED, Verdict.REJECTED: Mark.REJECTED}
_GAIN_PER_RUN, _GAIN_FROM_PERSON, _LOSS_PER_CONFLICT = 0.05, 0.15, 0.2


def verdict_on(record: Record, chain: ReviewChain) -> Verdict:
    return chain.verdict(record.id, commitment(record, record.latest)) if chain.about(record.id) else Verdict.UNDECIDED


def marks_of(record: Record, chain: ReviewChain) -> int:
    """Every event records these, which is how the state on any date is found without reading text or decisions."""
    if not (record.stored_tally or record.keep or chain.covers(record) or chain.ever_about(record.id)):
        return int(Mark.QUARANTINED) if record.revisions[-1].quarantine else 0  # as for most, and ten times as fast
    tally = record.tally
    return (
        _VERDICT_MARKS.get(verdict_on(record, chain), 0)
        | Mark.KEPT * bool(record.keep)
        | Mark.DOUBTED * chain.is_doubted(record.id)
        | Mark.QUARANTINED * bool(record.latest.quarantine or tally.quarantined_parents)
        | Mark.GUESSED * bool(tally.guessed)
        | Mark.SUPERSEDED * bool(tally.superseded_by)
        | Mark.CONTESTED * bool(tally.open_rivals)
        | Mark.RESTRICTED * chain.is_restricted(record)
        | Mark.HELD * chain.is_held(record)
        # The write key signs the runs, so no number of them may stand in for a person.
        | min(len(tally.supporters), PERSON_ONLY - 1) << RUNS_SHIFT
    )


def stated_confidence(fields: str, rule: KindRule) -> float | None:
    stated = stored_object(fields).get("confidence", rule.min_confidence)
    return float(stated) if rule.min_confidence is not None and isinstance(stated, int | float) else None


def confidence_of(record: Record, rule: KindRule, chain: ReviewChain, conflicts: int) -> float | None:
    """Worked out, not stored, so a conflict reported twice costs once and a withdrawn one costs nothing."""
    stated = stated_confidence(record.latest.fields, rule)
    if stated is None:
        return None
    gained = _GAIN_PER_RUN * max(len(record.tally.supporters) - 1, 0)
    gained += _GAIN_FROM_PERSON * (verdict_on(record, chain) is Verdict.CONFIRMED)
    return round(max(min(stated + gained, 1.0) - _LOSS_PER_CONFLICT * conflicts, 0.0), 6)


def track_record_of(record: Record) -> TrackRecord:
    tally = record.tally
    return TrackRecord(tally.uses, tally.successes, to_datetime(tally.used_at) if tally.uses else None)
