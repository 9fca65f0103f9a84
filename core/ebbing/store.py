"""The public face: a store, and the two parties who use it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from ebbing.audit.report import Verification
from ebbing.audit.verifying import verify
from ebbing.engine.describing import describe
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Writing
from ebbing.erasure.erasing import erase, finish_erasures
from ebbing.erasure.planning import plan_erasure
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Selector
from ebbing.inspection.listing import each_memory, memories_numbered
from ebbing.model import checks, wording
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import parse_id
from ebbing.model.memory import Authorization, Hit, Memory
from ebbing.model.moments import Clock, to_moment
from ebbing.model.records import Record
from ebbing.model.terms import Origin
from ebbing.recall.authorizing import authorize
from ebbing.recall.ranking import DEFAULT_HITS, rank
from ebbing.recall.reinforcing import reinforce as reinforce_memories
from ebbing.remembering import sources
from ebbing.remembering.draft import Draft, checked_version
from ebbing.remembering.writing import remember
from ebbing.review import curating, custody, deciding


class Store:
    """One signed SQLite file. Safe to share between threads, and between processes on one machine."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, clock: Clock | None = None) -> Self:
        """Open the store at `path`, creating it if it is absent. `clock` returns an aware datetime."""
        return cls(Engine.open(path, clock=clock, create=True))

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def agent(self, scope: str, name: str = "agent") -> "Agent":
        """A writer confined to one scope. It can propose, never confirm."""
        return Agent(self._engine, scope, name)

    def reviewer(self, name: str) -> "Reviewer":
        """A person whose decisions are signed with the review key. Raises if this account lacks that key."""
        return Reviewer(self._engine, name)

    def set_source_version(
        self, scope: str, source: str, version: str, *, text: str | None = None, link: str | None = None
    ) -> None:
        """Say which version of a source is current. Memories pinned to another become stale at once."""
        arguments = (
            checks.checked_name(scope, "The scope"),
            checks.checked_name(source, "The source's name"),
            checked_version(version),
            checks.optional_text(text, "The source's text"),
            checks.optional_text(link, "The source's link"),
        )
        with self._engine.write() as writing:
            sources.set_version(writing, *arguments)

    def memories(self, scope: str | None = None, *, at: datetime | None = None) -> list[Memory]:
        """Every memory whatever its status, oldest first, now or at another time. Reinforces nothing."""
        return list(each_memory(self._engine, scope, None if at is None else to_moment(at, "at")))

    def get(self, memory_id: str) -> Memory:
        """One memory as it stands now. Reinforces nothing."""
        with self._engine.browse() as reading:
            return describe(reading, [reading.record(memory_id)])[0]

    def verify(self) -> Verification:
        """Check every signature, both chains and the anchor."""
        return verify(self._engine)


class Agent:
    def __init__(self, engine: Engine, scope: str, name: str) -> None:
        self._engine = engine
        self.scope = checks.checked_name(scope, "The scope")
        self.name = checks.checked_name(name, "The agent's name")

    def remember(
        self,
        text: str,
        *,
        importance: float | None = None,
        kind: str = "note",
        origin: str = Origin.UNTRUSTED,
        subjects: Iterable[str] | None = None,
        request: str | None = None,
        run: str | None = None,
        derived_from: Iterable[str] | None = None,
        pins: Mapping[str, str] | None = None,
        fields: Mapping[str, Any] | None = None,
        expires: datetime | None = None,
    ) -> Memory:
        """Store a memory. Whatever derives from an untrusted memory is untrusted, whatever `origin` says."""
        draft = Draft.checked(
            self._engine.policy,
            text,
            importance=importance,
            kind=kind,
            origin=origin,
            subjects=subjects,
            request=request,
            run=run,
            derived_from=derived_from,
            pins=pins,
            fields=fields,
            expires=expires,
        )
        with self._engine.write() as writing:
            return describe(writing, [remember(writing, self.scope, self.name, draft)])[0]

    def propose_relation(self, source: str, relation: str, target: str, **options: Any) -> Memory:
        """Propose a link for a person to confirm. Takes `remember`'s keywords but `kind` and `fields`."""
        parts = {"source": source, "relation": relation, "target": target}
        fields = {name: checks.checked_name(part, f"The relation's {name}") for name, part in parts.items()}
        return self.remember(wording.relation_text(**fields), kind="relation", fields=fields, **options)

    def propose_procedure(self, task_type: str, title: str, steps: Sequence[str], **options: Any) -> Memory:
        """Propose steps for a person to confirm. Takes `remember`'s keywords but `kind` and `fields`."""
        listed = [checks.checked_text(step, "A step") for step in checks.checked_list(steps, "steps")]
        if not listed:
            raise InvalidInputError("A procedure needs at least one step.")
        title = checks.checked_name(title, "The title")
        fields = {
            "task_type": checks.checked_name(task_type, "The task type"),
            "title": title,
            "steps": listed,
        }
        return self.remember(wording.procedure_text(title, listed), kind="procedure", fields=fields, **options)

    def recall(
        self, query: str, k: int = DEFAULT_HITS, *, reinforce: bool = True, include_faded: bool = False
    ) -> list[Hit]:
        """The best `k` active, well-signed memories of this scope. Recalling one restarts its decay."""
        with self._engine.read() as reading:
            hits = rank(reading, self.scope, query, k, include_faded=include_faded).hits
        if not (hits and reinforce):
            return hits
        with self._engine.write() as writing:
            present = reinforce_memories(writing, [parse_id(hit.id) for hit in hits], self.name)
        return [hit for hit in hits if parse_id(hit.id) in present]

    def authorize(self, action: str, supporting: Iterable[str]) -> Authorization:
        """Whether the memories with these ids justify the action without asking a person."""
        with self._engine.read() as reading:
            return authorize(reading, self.scope, action, supporting)


class Reviewer:
    """`seen` takes the `commitment` of the memory as it was read, and refuses if it has changed since."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine = engine
        self.name = checks.checked_name(name, "The reviewer's name")
        engine.keys().review_key()

    def confirm(self, memory_id: str, *, seen: str | None = None) -> Memory:
        """Let agents recall this revision. It adds no authority."""
        return self._change(lambda writing: deciding.confirm(writing, self.name, memory_id, seen))

    def reject(self, memory_id: str, reason: str | None = None) -> Memory:
        return self._change(lambda writing: deciding.reject(writing, self.name, memory_id, reason))

    def reopen(self, memory_id: str) -> Memory:
        """Undo a confirmation or a rejection."""
        return self._change(lambda writing: deciding.reopen(writing, self.name, memory_id))

    def grant(self, memory_id: str, actions: Iterable[str], *, seen: str | None = None) -> Memory:
        """Let this revision justify these consequential actions. Nothing derived from it inherits that."""
        return self._change(lambda writing: deciding.grant(writing, self.name, memory_id, actions, seen))

    def revoke(self, memory_id: str) -> Memory:
        return self._change(lambda writing: deciding.revoke(writing, self.name, memory_id))

    def keep(self, memory_id: str, keep: bool = True) -> Memory:
        """A kept memory never fades, but can expire."""
        return self._change(lambda writing: curating.set_keep(writing, self.name, memory_id, keep))

    def set_importance(self, memory_id: str, importance: float) -> Memory:
        return self._change(lambda writing: curating.set_importance(writing, self.name, memory_id, importance))

    def revise(self, memory_id: str, text: str, *, seen: str | None = None) -> Memory:
        """Add a revision. Confirmations and grants covered the old text, so they lapse."""
        return self._change(lambda writing: curating.revise(writing, self.name, memory_id, text, seen))

    def preview_erasure(
        self,
        *,
        subject: str | None = None,
        request: str | None = None,
        scope: str | None = None,
        id: str | None = None,
    ) -> list[Memory]:
        """The memories that `erase` would take, derived ones included."""
        selector = Selector.of(subject=subject, request=request, scope=scope, id=id)
        with self._engine.browse() as reading:
            return list(memories_numbered(reading, list(plan_erasure(reading, selector).reasons)).values())

    def erase(
        self,
        *,
        subject: str | None = None,
        request: str | None = None,
        scope: str | None = None,
        id: str | None = None,
        reference: str | None = None,
    ) -> Receipt:
        """Erase for good. `scope` may narrow the others; `reference` is printed on the receipt."""
        selector = Selector.of(subject=subject, request=request, scope=scope, id=id)
        return erase(self._engine, self.name, selector, reference=reference)

    def finish_erasures(self) -> list[Receipt]:
        """Scrub again after a crash or an incomplete receipt."""
        return finish_erasures(self._engine, self.name)

    def rotate_write_key(self) -> None:
        custody.rotate_write_key(self._engine, self.name)

    def accept_history(self) -> None:
        """Let agents use a store again whose history was cut or rolled back."""
        custody.accept_history(self._engine, self.name)

    def _change(self, change: Callable[[Writing], Record]) -> Memory:
        with self._engine.write() as writing:
            return describe(writing, [change(writing)])[0]
