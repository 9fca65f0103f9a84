"""What an agent can do: propose and recall, in one scope."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from ebbing.engine.engine import Engine
from ebbing.engine.integrity import verified_record
from ebbing.engine.memory_builder import describe
from ebbing.model import checks, phrases
from ebbing.model.enums import Origin
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import Authorization, Hit, Memory
from ebbing.recall.ranking import DEFAULT_HITS
from ebbing.review.approval_rule import authorize
from ebbing.review.approvals import Call, Function, Requester, Supporting, checked_wait, guarded
from ebbing.runs.author import Author
from ebbing.runs.context import DEFAULT_BUDGET, Task
from ebbing.runs.messages import Model
from ebbing.runs.run import Run, current_run
from ebbing.write import conflicts, updates
from ebbing.write.draft import Draft, is_trusted
from ebbing.write.gate import check_tags
from ebbing.write.pipeline import check_write_rate

# Other writers wait for the whole call.
_MOST_AT_ONCE = 10_000


class Agent:
    def __init__(self, engine: Engine, scope: str, name: str, max_origin: str = Origin.TRUSTED) -> None:
        self.scope = checks.checked_name(scope, "The scope")
        self.name = checks.checked_name(name, "The agent's name")
        self._engine = engine
        self._author = Author(engine, self.scope, self.name, may_trust=is_trusted(max_origin))

    def run(
        self,
        task: str,
        *,
        task_type: str | None = None,
        domain: str | None = None,
        request: str | None = None,
        subjects: Iterable[str] | None = None,
        origin: str = Origin.UNTRUSTED,
        model: Model | None = None,
    ) -> Run:
        """One task, for use in `with`. Inside it, this agent's writes and recalls belong to the run."""
        about = Draft.checked(task, request=request, subjects=subjects, origin=origin)
        setting = (checks.optional_name(task_type, "The task type"), checks.optional_name(domain, "The domain"))
        if model is not None and not callable(model):
            raise InvalidInputError("The model must be a function from a prompt to a reply, such as a ChatEndpoint.")
        with self._author.engine.read() as tx:  # now, and not when the run has done its work
            check_tags(tx.policy, about)
        return Run(self._author, Task(about.text, *setting, about.request), about, model)

    def remember(
        self,
        text: str | None = None,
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
        supersedes: str | None = None,
    ) -> Memory:
        """Store a memory. Whatever derives from an untrusted memory is untrusted, whatever `origin` says."""
        draft = Draft.checked(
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
            supersedes=supersedes,
        )
        return self._author.remember(draft, current_run(self._author))

    def remember_many(self, items: Iterable[str | Mapping[str, Any]]) -> list[str]:
        """Store up to 10,000 memories, all or none, and return their ids. Each is a text or `remember`'s keywords."""
        drafts = checks.each_item(checks.checked_list(items, "items", _MOST_AT_ONCE), Draft.of_item)
        return self._author.remember_many(drafts, current_run(self._author))

    def propose_relation(self, source: str, relation: str, target: str, **options: Any) -> Memory:
        """Propose a link for a person to confirm. Takes `remember`'s keywords but `kind` and `fields`."""
        parts = {"source": source, "relation": relation, "target": target}
        fields = {name: checks.checked_name(part, f"The relation's {name}") for name, part in parts.items()}
        return self.remember(phrases.relation_text(**fields), kind="relation", fields=fields, **options)

    def propose_procedure(self, task_type: str, title: str, steps: Sequence[str], **options: Any) -> Memory:
        """Propose steps for a person to confirm. Takes `remember`'s keywords but `kind` and `fields`."""
        listed = checks.checked_steps(steps)
        if not listed:
            raise InvalidInputError("A procedure needs at least one step.")
        title = checks.checked_name(title, "The title")
        fields = {"task_type": checks.checked_name(task_type, "The task type"), "title": title, "steps": listed}
        return self.remember(phrases.procedure_text(title, listed), kind="procedure", fields=fields, **options)

    def revise(self, memory_id: str, text: str, *, origin: str = Origin.UNTRUSTED) -> Memory:
        """Reword a memory. Confirmations and grants covered the old text, so they lapse."""
        run = current_run(self._author)
        trusted = is_trusted(origin) and self._author.may_trust and not (run and run.tainted)
        with self._engine.write() as tx:
            check_write_rate(tx, self.scope, self.name)
            revised = updates.revise_as_agent(tx, self.scope, self._author.writer, memory_id, text, trusted)
            return describe(tx, [revised])[0]

    def mark_conflict(self, memory_id: str, other_id: str) -> Memory:
        """Report that two memories contradict each other. Both stay in use until a person decides."""
        with self._engine.write() as tx:
            first, second = (verified_record(tx, id_, self.scope) for id_ in (memory_id, other_id))
            return describe(tx, [conflicts.mark_conflict(tx, first, second, self.name)])[0]

    def record_outcome(self, procedure_id: str, success: bool) -> Memory:
        with self._engine.write() as tx:
            used = updates.record_outcome(tx, self.scope, self.name, procedure_id, success)
            return describe(tx, [used])[0]

    def recall(
        self, query: str, k: int = DEFAULT_HITS, *, reinforce: bool = True, include_faded: bool = False
    ) -> list[Hit]:
        """The best `k` active, well-signed memories of this scope. Recalling one restarts its decay."""
        run = current_run(self._author)
        return self._author.recall(query, k, run, reinforce=reinforce, include_faded=include_faded)

    def context(
        self, task: str, *, task_type: str | None = None, domain: str | None = None, budget: int = DEFAULT_BUDGET
    ) -> str:
        """What is known that bears on the task, notes included, as a block for a prompt. Empty if nothing does."""
        setting = (checks.optional_name(task_type, "The task type"), checks.optional_name(domain, "The domain"))
        about = Task(checks.checked_text(task, "The task"), *setting)
        return self._author.context(about, current_run(self._author), budget)

    def authorize(self, action: str, supporting: Iterable[str]) -> Authorization:
        """Whether the memories with these ids justify the action without asking a person."""
        with self._engine.read() as tx:
            return authorize(tx, self.scope, action, supporting)

    def guard(
        self, action: str, *, supporting: Supporting = None, wait: float = 0, ignore: Iterable[str] | None = None
    ) -> Callable[[Function], Function]:
        """A decorator. A call needs granted memories or a person's approval, unless the policy lists it as harmless.

        `supporting` is memory ids, or a function from the call's arguments to them. `ignore` names parameters that
        the person is not shown and the approval does not bind. `wait` is how many seconds to wait for them.
        """
        action, wait = checks.checked_name(action, "The action"), checked_wait(wait)
        ignored = checks.checked_list(ignore, "ignore")
        support = supporting if callable(supporting) else list(map(str, checks.checked_list(supporting, "supporting")))
        return lambda function: guarded(function, partial(call_by, self, action), support, wait, ignored)


def author_of(agent: object) -> Author:
    """For the adapters, which write and read as the agent they are given."""
    if not isinstance(agent, Agent):
        raise InvalidInputError(f'An agent is needed, such as store.agent("acme"), not a {type(agent).__name__}.')
    return agent._author


def call_by(agent: Agent, action: str, arguments: Mapping[str, object], supporting: Iterable[str] | None) -> Call:
    run = current_run(author_of(agent))
    tags = (run.id, run.request, run.subjects) if run else ()
    return Call(agent._engine, Requester(agent.scope, agent.name, *tags), action, arguments, supporting)
