"""Keeping a store's vectors in step with its text, on request or in the background."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from ebbing import forks
from ebbing.embedding import minilm
from ebbing.embedding.background import BackgroundThread
from ebbing.embedding.embedder import Embedder, EmbeddingError, Vectors
from ebbing.model.columns import Ints
from ebbing.model.display import memories_counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.progress import Progress
from ebbing.model.records import Head
from ebbing.storage.batches import batches
from ebbing.storage.database import Database
from ebbing.storage.tables import Tables
from ebbing.storage.vectors import VectorModel

_BATCH = 64  # texts in one call of the model
_LONGEST_STRETCH, _SAVED_EVERY_SECONDS = 128 * _BATCH, 0.2
_RECALL_WAITS_SECONDS = 0.25


@dataclass(frozen=True)
class EmbeddingStatus:
    model: str | None  # that made the store's vectors
    embedded: int
    waiting: int
    problem: str | None  # why recall here goes by keywords alone, although there is a model

    @property
    def summary(self) -> str:
        if self.model is None:
            return "Recall goes by keywords. No memory has been embedded."
        return f"{self.embedded:,} of {memories_counted(self.embedded + self.waiting)} embedded with {self.model}."


@dataclass
class _Backlog:
    numbers: Ints
    head: Head  # when they were listed
    newest_vector: int  # as far as this thread knows; a higher one means that another has been embedding too
    done: int = 0
    refusals: list[EmbeddingError] = field(default_factory=list)


class Embeddings:
    def __init__(self, database: Database, on_poll: Callable[[Tables], None]) -> None:
        self.given: Embedder | None = None
        self._built_in = Embedder(minilm.MiniLM())
        self._database = database
        self._on_poll = on_poll
        self._checked = (0, Head(0, b""))  # the model, and the event up to which nothing waits for it
        self._one_stretch = threading.Lock()  # so that two threads do not pay for the same texts
        self._warned = ""
        self.background = BackgroundThread(self._background_pass, self.warn)
        forks.register(self)

    @contextmanager
    def around_fork(self) -> Iterator[None]:
        parent = os.getpid()
        with self.background.around_fork():
            yield
            if os.getpid() != parent:
                self._one_stretch = threading.Lock()

    def use(self, embedder: Embedder) -> None:
        self.given = embedder
        self.keep_up()

    def matching(self, model: VectorModel) -> Embedder:
        """The embedder that made the store's vectors. Raises if it is unavailable."""
        lead = f"The vectors in {self._database.path.name} were made by the model {model.name}"
        if self.given is None and model.name == minilm.NAME and not minilm.is_installed():
            raise EmbeddingError(f"{lead}, which is not on this machine. `ebbing embed` fetches it.")
        embedder = self.given or self._built_in
        if (self.given or model.name == minilm.NAME) and embedder.made(model.name, model.probe):
            return embedder
        if self.given is None:
            raise EmbeddingError(
                f"{lead}, which only a program that passes it to Store.open has. "
                f"`ebbing embed --replace` embeds the store again with {minilm.NAME}."
            )
        other = "another of that name" if embedder.name == model.name else embedder.name
        raise EmbeddingError(f"{lead}, not by {other}. store.embed(replace=True) embeds the store again with this one.")

    def status(self) -> EmbeddingStatus:
        with self._database.read() as tables:
            model = tables.vectors.model()
            number = model.number if model else 0
            counts = tables.vectors.count(number), len(tables.vectors.waiting(number))
        try:
            if model:
                self.matching(model)
        except EmbeddingError as error:
            return EmbeddingStatus(model and model.name, *counts, str(error))
        return EmbeddingStatus(model and model.name, *counts, None)

    def embed(
        self,
        progress: Progress,
        *,
        download: bool = False,
        model_folder: str | os.PathLike[str] | None = None,
        replace: bool = False,
        wait: bool = True,
    ) -> int:
        """Fetch the built-in model if it is needed and allowed, and catch up: here, or else in the background."""
        self._database.require_writable()  # before anything is fetched
        model = self._stored_model()
        if self.given and model_folder is not None:
            raise InvalidInputError("model_folder is for the built-in model, and this store has an embedder.")
        if self.given is None:
            if model and model.name != minilm.NAME and not replace:
                self.matching(model)  # raises
            minilm.provide(progress, model_folder, may_download=download)
        self._choose_model(replace)
        embedded = 0
        if wait:
            with self.background.standing_by():
                embedded = self._catch_up(progress, afresh=True)
        self.keep_up()
        return embedded

    def keep_up(self) -> None:
        """Embed in the background from now until the store closes, if there is a model to do it with."""
        if self.background.is_running or self._database.read_only:
            return
        if self.given is None:
            model = self._stored_model()
            if not (model and model.name == minilm.NAME and minilm.is_installed()):
                return
            minilm.switch_off_telemetry()
        self.background.start()

    def await_own_writes(self) -> None:
        """Give what this process has just written a moment to be embedded, so that its next recall finds it."""
        self.keep_up()
        self.background.hurry(_RECALL_WAITS_SECONDS)

    def warn(self, problem: str) -> None:
        if problem != self._warned:
            self._warned = problem
            logging.getLogger("ebbing").warning("Recall falls back on keywords. %s", problem)

    def _catch_up(self, progress: Progress, *, afresh: bool = False) -> int:
        """Embed all that waits, saving as it goes. Returns how many waited."""
        with self._database.read() as tables:
            model, head = tables.vectors.model(), tables.events.head()
            number, (checked_model, checked) = model.number if model else 0, self._checked
            continuing = not afresh and checked_model == number and tables.events.contains(checked)
            waiting = tables.vectors.waiting(number, checked.seq if continuing else 0)
            backlog = _Backlog(waiting, head, tables.vectors.newest())
        if len(waiting):  # the model is not even loaded before
            embedder, model = self._choose_model(replace=False)
            while backlog.done < len(waiting):
                progress("Embedding", backlog.done, len(waiting))
                with self._one_stretch:
                    self._embed_stretch(embedder, model, backlog)
        self._checked = (number, head)
        if backlog.refusals:
            raise backlog.refusals[0]
        return len(waiting)

    def _embed_stretch(self, embedder: Embedder, model: VectorModel, backlog: _Backlog) -> None:
        """One commit's worth, since a commit takes longer than a batch of ready vectors."""
        deadline = time.monotonic() + _SAVED_EVERY_SECONDS
        end = min(backlog.done + _LONGEST_STRETCH, len(backlog.numbers))
        first_seen: Head | None = None
        made: list[tuple[dict[int, str], Vectors]] = []
        try:
            while backlog.done < end and (first_seen is None or time.monotonic() < deadline):
                batch = backlog.numbers[backlog.done : backlog.done + _BATCH].tolist()
                with self._database.read() as tables:
                    head = tables.events.head()
                    as_listed = (head, tables.vectors.newest()) == (backlog.head, backlog.newest_vector)
                    texts = tables.vectors.texts(model.number, batch, all_wait=as_listed)
                first_seen = first_seen or head
                made.extend(_embed_or_split(embedder, texts, backlog.refusals))
                backlog.done += len(batch)
        finally:
            if made:
                backlog.newest_vector += self._save(model, made, first_seen)

    def _save(self, model: VectorModel, made: list[tuple[dict[int, str], Vectors]], seen: Head | None) -> int:
        """Leaves out what was erased, revised or restricted while the model worked. Returns how many it saved."""
        texts = {number: text for own, _ in made for number, text in own.items()}
        numbers, rows = np.array(list(texts)), np.concatenate([own for _, own in made])
        order = np.argsort(numbers)
        with self._database.write() as tables:
            if tables.events.head() != seen:
                present = tables.vectors.texts(model.number, texts)
                order = order[[present.get(number) == texts[number] for number in numbers[order].tolist()]]
            tables.vectors.save(model.number, numbers[order].tolist(), rows[order].tobytes())
        return len(order)

    def _choose_model(self, replace: bool) -> tuple[Embedder, VectorModel]:
        model = self._stored_model()
        embedder = self.given or self._built_in
        if model and not replace:
            return self.matching(model), model
        probe = embedder.probe.tobytes()
        with self._database.write() as tables:
            model = tables.vectors.model()
            # Replacing a model by itself keeps its vectors, which is how an interrupted replacement resumes.
            if model is None or (replace and not embedder.made(model.name, model.probe)):
                model = tables.vectors.start_model(embedder.name, probe)
        return self.matching(model), model

    def _stored_model(self) -> VectorModel | None:
        with self._database.read() as tables:
            return tables.vectors.model()

    def _background_pass(self, progress: Progress) -> None:
        with self._database.read() as tables:
            self._on_poll(tables)
        if not self.background.stands_by:
            self._catch_up(progress)


def _embed_or_split(
    embedder: Embedder, texts: dict[int, str], refusals: list[EmbeddingError]
) -> Iterator[tuple[dict[int, str], Vectors]]:
    """One text that the model refuses must not hold up the others."""
    if not texts:
        return
    try:
        made = embedder.vectors(list(texts.values()))
    except EmbeddingError as error:
        embedder.vectors(["Is it working?"])  # raises if it refuses everything
        if len(texts) == 1:
            refusals.append(error)
            return
        for half in batches(list(texts.items()), (len(texts) + 1) // 2):
            yield from _embed_or_split(embedder, dict(half), refusals)
    else:
        yield texts, made
