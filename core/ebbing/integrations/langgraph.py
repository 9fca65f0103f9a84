"""LangGraph's long-term store: `graph.compile(store=EbbingStore(agent))`."""

import asyncio
import json
import logging
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache, partial
from typing import Any

from ebbing.agent import Agent
from ebbing.entries.reader import checked_count
from ebbing.entries.store import EntryStore, Put
from ebbing.entries.vector_search import VectorIndex
from ebbing.external.fields.headings import owners_of
from ebbing.integrations._langgraph_filters import filter_test
from ebbing.model.checks import checked_list
from ebbing.model.enums import Origin
from ebbing.model.errors import InvalidInputError, PolicyError, requires_extra
from ebbing.signing.digests import digest
from ebbing.write.entry import Entry, envelope_of

with requires_extra("langgraph"):
    from langchain_core.embeddings import Embeddings
    from langchain_core.runnables.config import var_child_runnable_config
    from langgraph.store import base
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        IndexConfig,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
        ensure_embeddings,
        get_text_at_path,
    )

__all__ = ["EbbingStore"]

_UNINDEXED, _INDEXED_FIELDS = "notIndexed", "indexedFields"
# Early releases of version 4 check a namespace only in `put`, which this store inherits.
_validate_namespace = getattr(base, "validate_op_namespace", lambda op: None)


@contextmanager
def _telling_the_model() -> Iterator[None]:
    """A `ToolNode` answers the model with its own kind of error. Any other leaves the tool call without an answer in
    the thread's checkpoint, and then every later turn fails."""
    try:
        yield
    except PolicyError as error:
        theirs = getattr(sys.modules.get("langgraph.prebuilt.tool_node"), "ToolInvocationError", None)
        if theirs is None or var_child_runnable_config.get() is None:
            raise
        ours: type = type(error)
        both = _also(ours, theirs)
        told = both.__new__(both, *error.args)  # their `__init__` is for a tool's bad arguments
        vars(told).update(vars(error), message=str(error))
        raise told from error


@cache
def _also(ours: type, theirs: type) -> type[Exception]:
    return type(ours.__name__, (ours, theirs), {"__reduce__": lambda self: self.__cause__.__reduce__()})


class EbbingStore(BaseStore):
    """`subjects` says whom a namespace is about. By default it is the label after "users", or else the last name.

    With an `index`, a search goes by its model and fields, as in LangGraph's stores. Otherwise it is Ebbing's recall.
    """

    supports_ttl = True

    def __init__(
        self,
        agent: Agent,
        *,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        subjects: Callable[[tuple[str, ...]], Iterable[str]] | None = None,
        origin: str = Origin.UNTRUSTED,
        importance: float | None = None,
    ) -> None:
        self.ttl_config, self.index_config = ttl, index
        self.embeddings = ensure_embeddings(index.get("embed")) if index else None
        self._entries = EntryStore(agent, "langgraph", origin=origin, importance=importance)
        self._subjects = subjects or (lambda namespace: owners_of(list(namespace)))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads of a batch do not see its writes. The writes are all or nothing."""
        return self._batch(list(ops), self.embeddings)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        if self.embeddings is None:
            return await asyncio.to_thread(self._batch, list(ops), None)
        # A thread of its own: the model may need the loop's threads, which must not all be waiting for it.
        loop, worker = asyncio.get_running_loop(), ThreadPoolExecutor(1)
        try:
            work = partial(self._batch, list(ops), _OnLoop(self.embeddings, loop))
            return await loop.run_in_executor(worker, copy_context().run, work)
        finally:
            worker.shutdown(wait=False)

    @_telling_the_model()
    def _batch(self, ops: list[Op], model: Embeddings | None) -> list[Result]:
        thread = _thread_id()
        for op in ops:
            _validate_namespace(op)
        last = {(*op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        puts = [self._prepared(op, op.value, thread) for op in last.values() if op.value is not None]
        results = [self._answer(op, thread, model) for op in ops]
        if last:
            with self._entries.together():
                self._entries.delete(path for path, op in last.items() if op.value is None)
                self._entries.save_all(puts)
        if model and puts:
            try:
                self._index(model).add(self._entries.numbers_at(put.path for put in puts))
            except Exception as error:  # the write has been committed, and the next search embeds it or raises
                logging.getLogger("ebbing").warning("An item is stored, but not yet embedded: %r", error)
        return results

    def _index(self, model: Embeddings) -> VectorIndex:
        config = self.index_config or {}
        fields = config.get("fields") or ["$"]
        named = (getattr(self.embeddings, name, "") for name in ("model", "model_name", "model_id"))
        settings = repr([config.get("dims"), fields, *(name for name in named if isinstance(name, str))])

        def texts_of(entry: Entry) -> list[str]:
            paths = envelope_of(entry.memory).get(_INDEXED_FIELDS, fields) if _is_indexed(entry) else ()
            value = json.loads(json.dumps(entry.value, default=str))
            return [text for path in paths for text in get_text_at_path(value, path)]

        return VectorIndex(self._entries, digest("index/1", settings)[:8], texts_of, model.embed_documents)

    def _prepared(self, op: PutOp, value: Any, thread: str) -> Put:
        if op.ttl is not None and not (type(op.ttl) in (int, float) and 0 <= op.ttl < math.inf):
            raise InvalidInputError("ttl must be a number of minutes, 0 or more.")
        subjects = map(str, checked_list(self._subjects(tuple(op.namespace)), "What subjects returns"))
        notes = {_UNINDEXED: op.index is not None and not op.index, _INDEXED_FIELDS: list(op.index or ())}
        path = (*op.namespace, op.key)
        return self._entries.prepare(path, value, subjects=subjects, ttl_minutes=op.ttl, run=thread, notes=notes)

    def _answer(self, op: Op, thread: str, model: Embeddings | None) -> Result:
        if isinstance(op, GetOp):
            found = self._entries.read((*op.namespace, op.key), renew=op.refresh_ttl, run=thread)
            return Item(**_parts(found)) if found else None
        if isinstance(op, SearchOp):
            return self._search(op, thread, model)
        if isinstance(op, ListNamespacesOp):
            conditions = op.match_conditions or ()
            fitting = (space for space in self._entries.folders() if all(_fits(space, c) for c in conditions))
            spaces = sorted({space[: op.max_depth] for space in fitting})
            return spaces[checked_count(op.offset, "offset") :][: checked_count(op.limit, "limit")]
        if isinstance(op, PutOp):
            return None
        raise InvalidInputError(f"{type(op).__name__} is not an operation of a LangGraph store.")

    def _search(self, op: SearchOp, thread: str, model: Embeddings | None) -> list[SearchItem]:
        """Matches for the query first. As in LangGraph's own store, what has no score follows them."""
        folder, end = tuple(op.namespace_prefix), checked_count(op.offset, "offset") + checked_count(op.limit, "limit")
        where, query, found = filter_test(op.filter) if op.filter else None, (op.query or "").strip(), []
        if query and model:
            found = self._index(model).nearest(folder, model.embed_query(op.query or ""), where, end)
            found = self._entries.hand_over_matches(found, query, thread)
        elif query:
            found = self._entries.recall(folder, query, where, end, wanted=_is_indexed, nearest=True, run=thread)
        ranked = {entry.path for entry in found}
        found += self._entries.listed(folder, lambda e: e.path not in ranked, where=where, limit=end - len(found))
        if end and not found and (model or not query):
            self._entries.log_miss(folder, is_folder=True, run=thread)
        given = self._entries.hand_over(found[op.offset :], reinforce=False, renew=op.refresh_ttl)
        return [SearchItem(**_parts(entry), score=entry.score) for entry in given]


class _OnLoop(Embeddings):
    """For a worker thread: a model's async methods, on the caller's event loop. Some models have no others."""

    def __init__(self, model: Embeddings, loop: asyncio.AbstractEventLoop) -> None:
        self._model, self._loop = model, loop

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return asyncio.run_coroutine_threadsafe(self._model.aembed_documents(texts), self._loop).result()

    def embed_query(self, text: str) -> list[float]:
        return asyncio.run_coroutine_threadsafe(self._model.aembed_query(text), self._loop).result()


def _thread_id() -> str:
    """Of the graph that is running, if any."""
    thread = ((var_child_runnable_config.get() or {}).get("configurable") or {}).get("thread_id")
    return "" if thread is None else str(thread).strip()


def _is_indexed(entry: Entry) -> bool:
    return not envelope_of(entry.memory).get(_UNINDEXED)


def _parts(entry: Entry) -> dict[str, Any]:
    *namespace, key = entry.path
    times = {"created_at": entry.created, "updated_at": entry.updated}
    return {"namespace": tuple(namespace), "key": key, "value": entry.value, **times}


def _fits(namespace: Sequence[str], condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InvalidInputError("A namespace is matched by its prefix or its suffix.")
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(condition.path[::step], namespace[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(pattern in ("*", label) for pattern, label in pairs)
