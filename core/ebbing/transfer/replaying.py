"""Giving an imported memory its past: each event at its own time, and each decision signed again here."""

from dataclasses import replace

from ebbing.engine.transaction import Writing
from ebbing.model.records import Record
from ebbing.model.terms import RUNS_SHIFT, Action, Mark
from ebbing.storage import memories
from ebbing.transfer.export_lines import Line, moment
from ebbing.trust.digests import new_salt

_DETAILS = ("uses", "after", "actions")


def replay(writing: Writing, record: Record, events: list[Line]) -> None:
    """The last event signs the record as it now stands. Earlier ones keep only the numbers that curves need."""
    now, numbers = writing.now, {0: 0}  # the numbers of decisions, there and here
    try:
        for event in events:
            action, is_last = Action[event["event"].upper()], event is events[-1]
            writing.now = moment(event["at"])
            if said := event.get("decision"):
                detail = {name: value for name, value in said["detail"].items() if name in _DETAILS}
                if "after" in detail:
                    detail["after"] = max(here for there, here in numbers.items() if there <= detail["after"])
                state = record if is_last else _as_it_was(record, event)
                decided = writing.decide(action, event["by"], record=state, reason=said["reason"], detail=detail)
                numbers[said["number"]] = decided.seq
            elif is_last:
                memories.update_state(writing.connection, record)
                writing.seal(action, record, actor=event["by"])
            else:
                actor = writing.label(event["by"]) if event["by"] else 0
                known = {"marks": event["marks"], "value": float(event["value"])}
                writing.log(action, memory=record.number, memory_id=record.id, actor=actor, **known)
    finally:
        writing.now = now


def _as_it_was(record: Record, event: Line) -> Record:
    """A record that gives the event's marks, and the commitment that the decision signed."""
    marks, covers = event["marks"], event["decision"]["covers"]
    revisions = tuple(revision for revision in record.revisions if covers is None or revision.number <= covers)
    salt = new_salt() if covers is None else record.salt
    kept = int(bool(marks & Mark.KEPT))
    return replace(
        record, revisions=revisions, salt=salt, importance=float(event["value"]), keep=kept, stored_tally=""
    ).with_tally(
        superseded_by=record.id if marks & Mark.SUPERSEDED else 0,
        guessed=int(bool(marks & Mark.GUESSED)),
        quarantined_parents=(record.id,) if marks & Mark.QUARANTINED else (),
        rivals=(record.id,) if marks & Mark.CONTESTED else (),
        supporters=("",) * (marks >> RUNS_SHIFT),
    )
