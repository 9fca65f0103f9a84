"""LangGraph's long-term store: `graph.compile(store=EbbingStore(agent))`."""

import asyncio
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ebbing.agent import Agent
from ebbing.formats.fields.namespaces import owners_of
from ebbing.integrations._entries import Entries, Put
from ebbing.integrations._filters import COMPARISONS
from ebbing.integrations._reading import checked_count
from ebbing.model.checks import check_nesting, checked_list
from ebbing.model.errors import InvalidInputError
from ebbing.model.extras import needing
from ebbing.model.terms import Origin
from ebbing.remembering.entry import Entry

with needing("langgraph"):
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
    )

__all__ = ["EbbingStore"]


class EbbingStore(BaseStore):
    """`subjects` says whom a namespace is about. By default it is the label after "users", or else the last name."""

    supports_ttl = True

    def __init__(
        self,
        agent: Agent,
        *,
        ttl: TTLConfig | None = None,
        subjects: Callable[[tuple[str, ...]], Iterable[str]] | None = None,
        origin: str = Origin.UNTRUSTED,
        importance: float | None = None,
    ) -> None:
        self.ttl_config = ttl
        self._entries = Entries(agent, "langgraph", origin=origin, importance=importance)
        self._subjects = subjects or (lambda namespace: owners_of(list(namespace)))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads of a batch do not see its writes. The writes are all or nothing."""
        ops = list(ops)
        last = {(*op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        puts = [self._prepared(op, op.value) for op in last.values() if op.value is not None]
        results = [self._answer(op) for op in ops]
        if last:
            with self._entries.together():
                self._entries.delete(path for path, op in last.items() if op.value is None)
                for put in puts:
                    self._entries.save(put)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _prepared(self, op: PutOp, value: Any) -> Put:
        if op.ttl is not None and not (type(op.ttl) in (int, float) and 0 <= op.ttl < math.inf):
            raise InvalidInputError("ttl must be a number of minutes, 0 or more.")
        subjects = checked_list(self._subjects(tuple(op.namespace)), "What subjects returns")
        return self._entries.prepare((*op.namespace, op.key), value, subjects=map(str, subjects), ttl_minutes=op.ttl)

    def _answer(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            found = self._entries.get((*op.namespace, op.key))
            given = self._entries.hand_over([found] if found else [], reinforce=True, renew=op.refresh_ttl)
            return Item(**_parts(given[0])) if given else None
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            conditions = op.match_conditions or ()
            fitting = (space for space in self._entries.folders() if all(_fits(space, c) for c in conditions))
            spaces = sorted({space[: op.max_depth] for space in fitting})
            return spaces[checked_count(op.offset, "offset") :][: checked_count(op.limit, "limit")]
        if isinstance(op, PutOp):
            return None
        raise InvalidInputError(f"{type(op).__name__} is not an operation of a LangGraph store.")

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """Matches for the query first. As in LangGraph's own store, what has no score follows them."""
        folder, end = tuple(op.namespace_prefix), checked_count(op.offset, "offset") + checked_count(op.limit, "limit")
        conditions = op.filter or {}
        check_nesting(conditions)

        def passes(value: dict[str, Any]) -> bool:
            return all(_matches(value.get(name), condition) for name, condition in conditions.items())

        where = passes if conditions else None
        found = self._entries.recall(folder, op.query, where, end) if op.query and op.query.strip() else []
        ranked = {entry.path for entry in found}
        found += self._entries.listed(folder, lambda e: e.path not in ranked, where=where, limit=end - len(found))
        given = self._entries.hand_over(found[op.offset :], reinforce=False, renew=op.refresh_ttl)
        return [SearchItem(**_parts(entry), score=entry.score) for entry in given]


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


def _matches(value: object, condition: object) -> bool:
    if isinstance(condition, dict) and any(name.startswith("$") for name in condition):
        if not all(name.startswith("$") and name[1:] in COMPARISONS for name in condition):
            raise InvalidInputError(f"A filter's operators are ${', $'.join(COMPARISONS)}.")
        return all(COMPARISONS[name[1:]](value, bound) for name, bound in condition.items())
    if isinstance(condition, dict):
        return isinstance(value, dict) and all(_matches(value.get(name), inner) for name, inner in condition.items())
    if isinstance(condition, list | tuple):
        return isinstance(value, list) and len(value) == len(condition) and all(map(_matches, value, condition))
    return value == condition
