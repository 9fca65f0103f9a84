"""An agent's writes and recalls, with what it has been told kept in view."""

import threading
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from ebbing.engine.engine import Engine
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.checks import each_item
from ebbing.model.claims import Claim
from ebbing.model.enums import Origin, Tier
from ebbing.model.errors import PolicyError
from ebbing.model.ids import format_id, parse_id
from ebbing.model.memory import Hit, Memory
from ebbing.model.moments import DAY, NEVER, Moment
from ebbing.model.records import Record
from ebbing.policy.rules import AGENT
from ebbing.recall.log import RecallQuery
from ebbing.recall.ranking import rank
from ebbing.recall.reinforcement import associate, reinforce
from ebbing.runs.context import DEFAULT_BUDGET, Task, render_context, select_context
from ebbing.storage.recalls import RecallKind
from ebbing.write.draft import Draft
from ebbing.write.duplicates import statements
from ebbing.write.gate import Writer, admit, screened_ahead
from ebbing.write.pipeline import WriteContext, check_write_rate, remember, remember_admitted, working_items
from ebbing.write.updates import require_completed

_RECENTLY_TOLD = 200


@dataclass
class RunState:
    """Holds ids and no memory text, so an erasure has nothing to clear here."""

    id: str
    request: str
    subjects: tuple[str, ...]
    started: Moment = NEVER
    renewed: set[int] = field(default_factory=set)
    recalled: dict[int, None] = field(default_factory=dict)
    tainted: bool = False
    ended: bool = False
    lock: threading.RLock = field(default_factory=threading.RLock)


class Author:
    def __init__(self, engine: Engine, scope: str, name: str, *, may_trust: bool) -> None:
        self.engine = engine
        self.scope = scope
        self.writer = Writer(AGENT, name)
        self.may_trust = may_trust
        self.saw_untrusted = False  # from then on, nothing it writes through an adapter is trusted
        self._told: deque[int] = deque(maxlen=_RECENTLY_TOLD)  # outside any run
        self._embeddings = engine.recall_cache.embeddings
        self._embeddings.keep_up()

    def remember(self, draft: Draft, run: RunState | None) -> Memory:
        draft = screened_ahead(self.engine, draft)
        with self.engine.write() as tx:
            self._require_completed_run(tx, draft, run)
            return describe(tx, [self.write(tx, draft, run)])[0]

    def remember_many(self, drafts: Sequence[Draft], run: RunState | None) -> list[str]:
        # Embedding meanwhile would fight over the interpreter at every row, and slow both.
        with self._embeddings.background.standing_by():
            ids = self._write_many([self._as_own(draft, run) for draft in drafts], run)
        self._embeddings.background.note_work()
        return ids

    def _write_many(self, drafts: Sequence[Draft], run: RunState | None) -> list[str]:
        """The gate sees them before the write lock is taken, and again if the policy has changed by then."""
        with self.engine.read() as read_tx:
            policy = read_tx.policy
        admitted = each_item(drafts, lambda draft: admit(policy, draft, self.writer))
        with self.engine.write() as write_tx, write_tx.in_bulk():
            if write_tx.policy is not policy:
                admitted = each_item(drafts, lambda draft: admit(write_tx.policy, draft, self.writer))
            check_write_rate(write_tx, self.scope, self.writer.name, len(drafts))
            known = self._write_context(write_tx, run)

            def write(draft: Draft) -> str:
                self._require_completed_run(write_tx, draft, run)
                return format_id(remember_admitted(write_tx, self.scope, self.writer, draft, known).id)

            return each_item(admitted, write)

    def recall(self, query: str, k: int, run: RunState | None, *, reinforce: bool, include_faded: bool) -> list[Hit]:
        if run and self.engine.now() - run.started >= DAY:  # no term is shorter
            self._renew_notes(run)
        self._embeddings.await_own_writes()
        with self.engine.read() as tx:
            own = run.id if run else None
            ranking = rank(tx, self.scope, query, k, include_faded=include_faded, run=own, wanted=_is_no_message)
            asked = self.log_entry(tx, query, RecallKind.QUERY, run)
        if ranking.notice:
            self._embeddings.warn(ranking.notice)
        return self.hand_over(ranking.hits, run, reinforcing=reinforce, asked=asked)

    def context(self, task: Task, run: RunState | None, budget: int = DEFAULT_BUDGET, *, notes: bool = True) -> str:
        self._embeddings.await_own_writes()
        with self.engine.read() as tx:
            sections = select_context(tx, self.scope, task, budget, notes=notes)
            asked = self.log_entry(tx, task.text, RecallKind.CONTEXT, run)
        given = self.hand_over([hit for hits in sections.values() for hit in hits], run, reinforcing=True, asked=asked)
        return render_context({title: [hit for hit in hits if hit in given] for title, hits in sections.items()})

    def write(self, tx: WriteTransaction, draft: Draft, run: RunState | None, *, metered: bool = True) -> Record:
        self._embeddings.background.note_work()
        if metered:
            check_write_rate(tx, self.scope, self.writer.name)
        return remember(tx, self.scope, self.writer, self._as_own(draft, run), self._write_context(tx, run))

    def hand_over(
        self, hits: Iterable[Hit], run: RunState | None, *, reinforcing: bool, asked: RecallQuery
    ) -> list[Hit]:
        """Note that the agent now knows these. Any that were erased in the meantime are left out."""
        by_id = {parse_id(hit.id): hit for hit in hits}
        if by_id and reinforcing:
            with self.engine.write() as write_tx:
                present = reinforce(write_tx, by_id, self.writer.name)
                by_id = {id_: hit for id_, hit in by_id.items() if id_ in present}
                associate(write_tx, by_id.values())
                asked.log(write_tx.tables, write_tx.now, list(by_id.values()))
        else:
            asked.log_if_free(self.engine, list(by_id.values()))
        self.note_given([hit.memory for hit in by_id.values()], run)
        return list(by_id.values())

    def note_given(self, given: Collection[Memory], run: RunState | None) -> None:
        """Alone, for what is read without being recalled, such as a session's own messages."""
        ids = [parse_id(memory.id) for memory in given]
        if any(memory.origin is Origin.UNTRUSTED for memory in given):
            self.saw_untrusted = True
            if run:
                run.tainted = True
        if run:
            run.recalled.update(dict.fromkeys(ids))
        else:
            self._told.extend(ids)

    def log_entry(
        self, tx: ReadTransaction, query: str, kind: RecallKind, run: RunState | None, thread: str = ""
    ) -> RecallQuery:
        """The query as the log may keep it. Outside a run, it is filed under the framework's `thread`."""
        tags = (run.id, run.request) if run else (thread, "")
        return replace(RecallQuery.screened(tx.policy, self.scope, self.writer.name, query, *tags), kind=kind)

    def _renew_notes(self, run: RunState) -> None:
        """Their kind's term is for runs that crashed, and this one goes on. A writer's own expiry holds."""
        with self.engine.write() as tx:
            for note in working_items(tx, self.scope, run.id):
                rule = tx.policy.rule(note.kind)
                by_term = note.id in run.renewed or note.expires == rule.expiry(note.created, NEVER)
                if by_term and note.expires <= tx.now and not tx.chain.ever_about(note.id):
                    tx.renew(note, rule.expiry(tx.now, NEVER), actor=self.writer.name)
                    run.renewed.add(note.id)

    def _as_own(self, draft: Draft, run: RunState | None) -> Draft:
        if draft.trusted and not self.may_trust:
            draft = replace(draft, trusted=False)
        if run:
            subjects = tuple(sorted({*draft.subjects, *run.subjects}))
            draft = replace(draft, run=run.id, request=draft.request or run.request, subjects=subjects)
        return draft

    def _write_context(self, tx: WriteTransaction, run: RunState | None) -> WriteContext:
        told = tuple(run.recalled if run else self._told)

        def was_recalled(claim: Claim) -> bool:
            likely = (record for record in tx.records(told) if claim.may_be_stated_in(record.latest.text))
            return any(claim.resembles(Claim.of(part)) for record in likely for part in statements(record))

        return WriteContext(told, run.tainted, was_recalled) if run else WriteContext(was_recalled=was_recalled)

    def _require_completed_run(self, tx: WriteTransaction, draft: Draft, run: RunState | None) -> None:
        if (run or draft.run) and tx.policy.rule(draft.kind).tier is Tier.PROCEDURAL:
            if run:
                raise PolicyError("Procedures are proposed only from completed runs. Pass the steps to run.end().")
            require_completed(tx, self.scope, draft.run)


def _is_no_message(memory: Memory) -> bool:
    """The best match for a question would otherwise be the message that asked it."""
    return not (memory.tier is Tier.WORKING and memory.run and "role" in memory.fields)
