"""How procedures fare in use."""

from ebbing.engine.describing import describe
from ebbing.engine.integrity import verified_record
from ebbing.engine.transaction import Reading, Writing
from ebbing.model.errors import InvalidInputError, PolicyError
from ebbing.model.records import Record, stored_object
from ebbing.model.terms import Action, Outcome, Status, Tier
from ebbing.storage import memories


def record_outcome(writing: Writing, scope: str, agent: str, memory_id: str, success: object) -> Record:
    if not isinstance(success, bool):
        raise InvalidInputError("success must be True or False.")
    record = verified_record(writing, memory_id, scope)
    memory, tally = describe(writing, [record])[0], record.tally
    if memory.tier is not Tier.PROCEDURAL or memory.status is not Status.ACTIVE:
        raise InvalidInputError(f"Outcomes are for active procedures; {memory_id} is a {memory.status} {memory.kind}.")
    used = record.with_tally(uses=tally.uses + 1, successes=tally.successes + success, used_at=writing.now)
    writing.update(Action.SUCCEEDED if success else Action.FAILED, used, actor=agent)
    return used


def require_completed(reading: Reading, scope: str, run: str) -> None:
    """A run that Ebbing never saw end is taken at its writer's word."""
    for episode in memories.load(reading.connection, memories.of_run(reading.connection, scope, "episode", run)):
        outcome = stored_object(episode.latest.fields).get("outcome", Outcome.COMPLETED)
        if outcome in tuple(Outcome) and outcome != Outcome.COMPLETED:
            raise PolicyError(f"Procedures are proposed only from completed runs, and this one ended as {outcome}.")
