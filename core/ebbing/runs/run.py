"""One task of one agent, from its context to what is learnt from it."""

import logging
import secrets
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Self

from ebbing.model import checks
from ebbing.model.enums import Origin, Outcome
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.model.memory import Hit, Memory
from ebbing.recall.ranking import DEFAULT_HITS
from ebbing.runs import context, conversation
from ebbing.runs.author import Author, RunState
from ebbing.runs.completion import HostReport, end_run
from ebbing.runs.messages import Model
from ebbing.write.draft import Draft

# Separate for each thread and each asyncio task.
_open_runs: ContextVar[tuple[tuple[Author, RunState], ...]] = ContextVar("ebbing_runs", default=())


def current_run(author: Author) -> RunState | None:
    return next((run for owner, run in reversed(_open_runs.get()) if owner is author and not run.ended), None)


class Run:
    """Leaving the `with` without calling `end` counts as `unknown`, and leaving it by an exception as `failed`."""

    def __init__(self, author: Author, task: context.Task, about: Draft, model: Model | None) -> None:
        self.id = f"run-{secrets.token_hex(6)}"
        self.outcome: Outcome | None = None
        self.episode: Memory | None = None
        self.proposed: list[Memory] = []
        self.problems: list[str] = []
        self._author = author
        self._task = task
        self._trusted = about.trusted
        self._model = model
        self._state = RunState(self.id, about.request, about.subjects, author.engine.now())
        self._tools: dict[str, None] = {}

    def __enter__(self) -> Self:
        _open_runs.set((*_open_runs.get(), (self._author, self._open())))
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if not self._state.ended:
                self.end(Outcome.FAILED if kind else Outcome.UNKNOWN)
        except EbbingError as error:
            if kind is None:
                raise
            # The task's own exception matters more, and its working memory is still there.
            logging.getLogger("ebbing").warning("The run %s could not be ended: %s", self.id, error)
        finally:
            _open_runs.set(tuple(entry for entry in _open_runs.get() if entry[1] is not self._state))

    def context(self, budget: int = context.DEFAULT_BUDGET, *, notes: bool = False) -> str:
        """What is known that bears on the task, as a block of at most `budget` characters. Empty if nothing does."""
        return self._author.context(self._task, self._open(), budget, notes=notes)

    def remember(self, text: str | None = None, **options: Any) -> Memory:
        """As `Agent.remember`, from any thread."""
        return self._author.remember(Draft.checked(text, **options), self._open())

    def recall(
        self, query: str, k: int = DEFAULT_HITS, *, reinforce: bool = True, include_faded: bool = False
    ) -> list[Hit]:
        """As `Agent.recall`, from any thread."""
        return self._author.recall(query, k, self._open(), reinforce=reinforce, include_faded=include_faded)

    def add_message(self, role: str, text: str, *, tool: str | None = None, origin: str = Origin.UNTRUSTED) -> Memory:
        """Returns the message as it was stored. Its `flags` and `status` say if it was masked or quarantined."""
        tool = checks.optional_name(tool, "The tool's name")
        with self._state.lock:
            message = conversation.add_message(self._author, self._open(), role, text, tool, origin, self._model)
            if tool:
                self._tools[tool] = None
        return message

    @property
    def messages(self) -> list[dict[str, str]]:
        """Read from the store each time, so that an erasure takes effect at once."""
        with self._author.engine.read() as tx:
            records = conversation.stored_messages(tx, self._author.scope, self._state)
        return [{"role": message.role, "content": message.text} for message in map(conversation.as_message, records)]

    def end(
        self,
        outcome: str = Outcome.COMPLETED,
        *,
        followed: str | None = None,
        steps: Sequence[str] | None = None,
        lesson: str | None = None,
    ) -> None:
        """`followed` is the id of the procedure that was used. `steps` and `lesson` replace the extracted ones."""
        if outcome not in tuple(Outcome):
            raise InvalidInputError(f"The outcome must be one of {', '.join(Outcome)}.")
        listed, lesson = checks.checked_steps(steps), checks.optional_text(lesson, "The lesson")
        if listed and not self._task.type:
            raise InvalidInputError("A procedure belongs to a task type. Give the run a task_type.")
        report = HostReport(Outcome(outcome), self._trusted, tuple(self._tools), followed, listed, lesson)
        with self._state.lock:
            result = end_run(self._author, self._open(), self._task, report, self._model)
            self._state.ended = True
        self.outcome, self.episode = report.outcome, result.episode
        self.proposed, self.problems = result.proposed, result.problems

    def _open(self) -> RunState:
        if self._state.ended:
            raise InvalidInputError(f"The run {self.id} has ended.")
        return self._state
