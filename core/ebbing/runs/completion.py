"""What a run leaves behind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.display import counted
from ebbing.model.enums import Outcome
from ebbing.model.errors import InvalidInputError, PolicyError, TamperedError, UnknownMemoryError
from ebbing.model.memory import Memory
from ebbing.model.phrases import procedure_text
from ebbing.runs.author import Author, RunState
from ebbing.runs.context import Task
from ebbing.runs.conversation import stored_messages, usable_messages
from ebbing.runs.digest import Digest, consolidate
from ebbing.runs.messages import Model
from ebbing.write import pipeline
from ebbing.write.draft import Draft
from ebbing.write.updates import record_outcome

_LONGEST_TASK = 500


@dataclass(frozen=True)
class HostReport:
    """What the host says about the run. It goes before what consolidation finds."""

    outcome: Outcome
    trusted: bool
    tools: Sequence[str]
    followed: str | None
    steps: Sequence[str]
    lesson: str


@dataclass
class RunResult:
    episode: Memory | None = None
    proposed: list[Memory] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def end_run(author: Author, run: RunState, task: Task, report: HostReport, model: Model | None) -> RunResult:
    """Working memory is dropped in the transaction that stores what was made of it, so a failure loses nothing."""
    while True:
        with author.engine.read() as read_tx:
            messages = stored_messages(read_tx, author.scope, run)
            said = usable_messages(read_tx, messages)
        # Outside any transaction, since a model may take a long time.
        digest = consolidate(task.text, report.outcome, said, model)
        with author.engine.write() as write_tx:
            # If some were erased meanwhile, the digest may repeat them.
            if len(write_tx.records(record.id for record in messages)) == len(messages):
                report = replace(report, trusted=report.trusted and all(record.trusted for record in messages))
                result = _store(write_tx, author, run, task, report, digest)
                if held := sum(bool(record.latest.quarantine) for record in messages):
                    result.problems.append(f"Nothing was learnt from {counted(held, 'quarantined message')}.")
                pipeline.drop(write_tx, pipeline.working_items(write_tx, author.scope, run.id))
                return result


def _store(
    tx: WriteTransaction, author: Author, run: RunState, task: Task, report: HostReport, digest: Digest
) -> RunResult:
    result = RunResult(problems=[digest.problem] if digest.problem else [])
    if report.followed and report.outcome is not Outcome.UNKNOWN:
        try:
            success = report.outcome is Outcome.COMPLETED
            record_outcome(tx, author.scope, author.writer.name, report.followed, success)
        except (InvalidInputError, TamperedError, UnknownMemoryError) as error:  # it was withdrawn during the run
            result.problems.append(str(error))
    writes = list(_writes(task, report, digest))
    for kind, given in (("procedure", report.steps), ("lesson", report.lesson)):
        if given and all(kind != written for written, _, _ in writes):
            result.problems.append(f"The {kind} was not stored: a run whose outcome is {report.outcome} leaves none.")
        elif given and not tx.policy.lets_write(kind, *author.writer):
            result.problems.append(f"The {kind} was not stored: the policy does not let this agent write one.")
    for kind, text, fields in writes:
        rule = tx.policy.rule(kind)
        unsure = fields.get("confidence", 1) < (rule.min_confidence or 0)
        if unsure or not tx.policy.lets_write(kind, *author.writer):
            continue
        allowed = {name: value for name, value in fields.items() if value and name in rule.fields}
        origin = "trusted" if report.trusted else "untrusted"
        parents = [result.episode.id] if result.episode else []
        try:
            draft = Draft.checked(text, kind=kind, origin=origin, fields=allowed, derived_from=parents)
            memory = describe(tx, [author.write(tx, draft, run, metered=False)])[0]
        except (InvalidInputError, PolicyError) as error:
            result.problems.append(str(error))
        else:
            if kind == "episode":
                result.episode = memory
            else:
                result.proposed.append(memory)
    return result


def _writes(task: Task, report: HostReport, digest: Digest) -> Iterator[tuple[str, str, dict[str, Any]]]:
    title = " ".join(task.text[:_LONGEST_TASK].split())
    setting = {"task_type": task.type, "domain": task.domain}
    episode = {
        **setting,
        "task": title,
        "outcome": report.outcome,
        "findings": digest.findings,
        "approach": digest.approach,
        "tools": list(dict.fromkeys([*report.tools, *digest.tools])),
        "patterns": digest.patterns,
    }
    yield "episode", " ".join([f"{title} ({report.outcome}).", *digest.findings]), episode
    if report.outcome is Outcome.COMPLETED:
        for text, confidence in digest.facts:
            yield "fact", text, {"domain": task.domain, "confidence": max(confidence, 0.01)}
        # Having followed a procedure is no reason to propose it again.
        steps = report.steps or (() if report.followed else digest.steps)
        if steps and task.type:
            name = task.type.replace("_", " ").capitalize()
            fields = {"task_type": task.type, "title": name, "steps": list(steps)}
            yield "procedure", procedure_text(name, steps), fields
    elif report.outcome is not Outcome.UNKNOWN and (lesson := report.lesson or digest.lesson):
        yield "lesson", lesson, setting
