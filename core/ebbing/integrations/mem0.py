"""mem0's client over a store: `from ebbing.integrations.mem0 import Memory`. It needs neither mem0 nor a model."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple, Self, cast

from pydantic import BaseModel

from ebbing import home
from ebbing.agent import Agent
from ebbing.entries.reader import Wanted, Where
from ebbing.external.products.mem0.payload import OWNER_KEYS, TIME_KEYS, bucket_of
from ebbing.integrations import in_thread
from ebbing.integrations._mem0_entries import (
    Json,
    Mem0Rows,
    changes_of,
    day_of,
    invalid,
    item_of,
    messages_of,
    new_path,
    owners_of,
    payload_of,
    score_details,
    times_of,
    with_metadata,
)
from ebbing.integrations._mem0_filters import BadValueError, compiled, fields_in
from ebbing.model import checks
from ebbing.model.enums import Origin, Status
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import ScoreParts
from ebbing.store import Store
from ebbing.write.entry import Entry, Path

__all__ = ["AsyncMemory", "Memory"]

_UNSET: Any = object()
_PROCEDURAL = "procedural_memory"
_THRESHOLD = 0.1


class _Choice(NamedTuple):
    """The memories that a call's filters name."""

    rows: Mem0Rows
    folder: Path
    where: Where | None
    wanted: Wanted | None
    selective: bool
    shown: str
    run: str


class Memory:
    """Without an agent it uses the scope `default` of the store at `EBBING_STORE`, or of one in the data folder."""

    def __init__(
        self,
        agent: object = None,
        *,
        config: object = None,
        origin: str = Origin.UNTRUSTED,
        importance: float | None = None,
    ) -> None:
        """mem0's `MemoryConfig` may stand in the agent's place."""
        if isinstance(agent, BaseModel | Mapping):
            agent, config = None, agent
        collection = None if agent is not None and config is None else _collection(config)
        self._store = None
        if agent is None:
            home.data_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
            self._store = Store.open(os.environ.get("EBBING_STORE") or home.data_folder() / "mem0.ebbing")
            agent = self._store.agent("default", "mem0")
        self._rows = Mem0Rows(cast(Agent, agent), collection, origin=origin, importance=importance)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        return cls(config=config_dict)

    def close(self) -> None:
        """Closes the store only if it opened it."""
        if self._store:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def add(
        self,
        messages: str | Json | list[Json],
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Json | None = None,
        timestamp: object = None,
        expiration_date: str | date | None = None,
        infer: bool = True,
        memory_type: str | None = None,
        prompt: str | None = None,
        llm: object = None,
    ) -> Json:
        """Each message but the system's is stored as it is. With `infer`, a repeat refreshes the one that is there."""
        _refuse_hosted(timestamp=timestamp)
        day = day_of(expiration_date)
        if not (owners := owners_of({"user_id": user_id, "agent_id": agent_id, "run_id": run_id})):
            raise invalid("Give a user_id, an agent_id or a run_id.", "VALIDATION_001")
        if memory_type not in (None, _PROCEDURAL):
            raise invalid(f"memory_type can only be {_PROCEDURAL}.", "VALIDATION_002")
        common: Json = with_metadata(owners, metadata) | ({"expiration_date": day} if day else {})
        common.pop("updated_at", None)
        if "created_at" in common:
            common["updated_at"] = common["created_at"]
        said = [message for message in messages_of(messages) if message["memory"].strip() or not infer]
        if is_procedure := bool(said and memory_type and agent_id):
            said = [{"memory": "\n".join(f"{message['role']}: {message['memory']}" for message in said)}]
            common["metadata"]["memory_type"] = _PROCEDURAL
        values = [common | message for message in said]
        puts = [self._rows.prepared(new_path(owners.get("user_id")), value) for value in values]
        results = []
        with self._rows.together():
            for value, put in zip(values, puts, strict=True):
                if not (infer and self._rows.refresh_same(put, value)):
                    self._rows.save(put)
                    who = {} if infer or is_procedure else {"actor_id": value.get("actor_id"), "role": value["role"]}
                    results.append({"id": put.path[1], "memory": value["memory"], "event": "ADD", **who})
        return {"results": results}

    def get(self, memory_id: str) -> Json | None:
        rows, path = self._rows.of_id(memory_id)
        if found := rows.get(path, expired=True):
            return {**item_of(rows.hand_over([found], reinforce=False)[0]), "score": None}
        rows.log_missing_id(path)
        return None

    def get_all(
        self,
        /,
        *,
        filters: Json | None = None,
        top_k: int = 20,
        show_expired: bool = False,
        limit: int | None = None,
        **others: Any,
    ) -> Json:
        """The newest first. `user_id=` and `limit=` work too, as they did before mem0 2."""
        most, chosen = _count(top_k if limit is None else limit), self._choose(filters, others)
        found = chosen.rows.listed(chosen.folder, chosen.wanted, where=chosen.where, limit=most, expired=show_expired)
        if most and not found:
            chosen.rows.log_miss(chosen.folder, is_folder=True, shown=chosen.shown, run=chosen.run)
        return {"results": [item_of(entry) for entry in chosen.rows.hand_over(found, reinforce=False)]}

    def search(
        self,
        /,
        query: str,
        *,
        filters: Json | None = None,
        top_k: int = 20,
        threshold: float | None = _THRESHOLD,
        rerank: bool = False,
        explain: bool = False,
        reference_date: object = None,
        show_expired: bool = False,
        limit: int | None = None,
        **others: Any,
    ) -> Json:
        """The best match scores 1. After the matches come the others whose cosine reaches the threshold, as in mem0."""
        _refuse_hosted(reference_date=reference_date)
        least = _THRESHOLD if threshold is None else threshold
        if not (isinstance(least, int | float) and 0 <= least <= 1):
            raise BadValueError("threshold must be a number from 0 to 1.")
        if not (isinstance(query, str) and query.strip()):
            raise BadValueError("The query must be a string that is not empty.")
        most = _count(top_k if limit is None else limit)
        rows, folder, where, wanted, selective, shown, run = self._choose(filters, others)
        if [] in ((filters or {}).get("OR"), (filters or {}).get("NOT")):
            raise BadValueError("OR and NOT take at least one filter.")
        options: Json = {"selective": selective, "wanted": wanted, "expired": show_expired, "shown": shown, "run": run}
        found = rows.recall(folder, query, where, most, least, **options)
        if len(found) < most:
            taken, ceiling = {entry.path for entry in found}, min((entry.score or 0 for entry in found), default=1)

            def is_other(entry: Entry) -> bool:
                is_served = entry.memory.status is not Status.FADED
                return is_served and entry.path not in taken and (wanted is None or wanted(entry))

            rest = rows.similar(folder, query, where, is_other, most - len(found), least, expired=show_expired)
            scores = (min(entry.score or 0.0, ceiling) for entry in rest)
            found += (replace(e, score=s, parts=ScoreParts(meaning=s)) for e, s in zip(rest, scores, strict=True))
        results = [{**item_of(entry), "score": entry.score} for entry in found]
        for result, entry in zip(results, found, strict=True):
            result |= {"score_details": score_details(entry, least)} if explain else {}
        return {"results": results}

    def update(
        self,
        memory_id: str,
        text: str | None = None,
        metadata: Json | None = None,
        expiration_date: str | date | None = _UNSET,
        data: str | None = None,
    ) -> Json:
        text = data if text is None else text
        if text is None and metadata is None and expiration_date is _UNSET:
            raise BadValueError("Give at least one of text, metadata and expiration_date.")
        if not isinstance(text, str | None):
            raise BadValueError(f"The text must be a string, not {type(text).__name__}.")
        with self._changing(memory_id) as (rows, old):
            rows.hand_over([old], reinforce=False)
            value = with_metadata(old.value, metadata) | {"created_at": times_of(old)["created_at"]}
            if text is not None:
                value["memory"] = text
            if expiration_date is not _UNSET:
                value["expiration_date"] = day_of(expiration_date)
            kept = {name: part for name, part in value.items() if name not in ("updated_at", "history_id")}
            rows.save(rows.prepared(old.path, kept))
        return {"message": "Memory updated successfully!"}

    def delete(self, memory_id: str) -> Json:
        """As in mem0, `history` keeps its text. An erasure reaches that, and so does `reset`."""
        with self._changing(memory_id) as (rows, old):
            rows.delete([old.path], keep_history=True)
        return {"message": "Memory deleted successfully!"}

    def delete_all(self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None) -> Json:
        owners = owners_of({"user_id": user_id, "agent_id": agent_id, "run_id": run_id})
        rows, folder, where, *_ = self._choose(owners, {})
        assert where
        with rows.together():
            for path in rows.written(folder, lambda entry: where(entry.value)):
                self._rows.of_id(path[1])[0].delete([path], keep_history=True)
        return {"message": "Memories deleted successfully!"}

    def reset(self) -> None:
        """Deletes the collection's memories and their history."""
        self._rows.reset()

    def history(self, memory_id: str) -> list[Json]:
        rows, path = self._rows.of_id(memory_id)
        if versions := rows.hand_over(rows.history(path), reinforce=False):
            return changes_of(versions, rows.deleted_at(versions[-1]))
        rows.log_missing_id(path)
        return []

    @contextmanager
    def _changing(self, memory_id: str) -> Iterator[tuple[Mem0Rows, Entry]]:
        rows, path = self._rows.of_id(memory_id)
        with rows.together():
            if found := rows.get(path, expired=True):
                yield rows, found
                return
        rows.log_missing_id(path)
        raise BadValueError(f"Memory with id {path[1][:40]} not found")

    def _choose(self, filters: Json | None, others: Json) -> _Choice:
        conditions: Json = {str(name): given for name, given in checks.checked_mapping(filters, "filters").items()}
        conditions |= {name: others[name] for name in OWNER_KEYS if others.get(name) is not None}
        try:
            checks.check_nesting(conditions)
        except InvalidInputError as error:
            raise BadValueError(f"The filters cannot be read. {error}") from None
        if not (named := [name for name in OWNER_KEYS if name in conditions]):
            raise BadValueError("filters must name a user_id, an agent_id or a run_id.")
        plain = {name: conditions[name] for name in named if not isinstance(conditions[name], dict | list)}
        conditions |= (owners := owners_of(plain))
        user, test = owners.get("user_id") if owners.get("user_id") != "*" else None, compiled(conditions)
        fields = set(fields_in(conditions))

        def where(value: Json) -> bool:
            return test is None or test(payload_of(value))

        def wanted(entry: Entry) -> bool:
            return test is None or test(payload_of(entry.value) | times_of(entry))

        # The times are not in the value, so testing them takes the whole entry, which costs more.
        by_value, by_entry = (where, None) if fields.isdisjoint(TIME_KEYS) else (None, wanted)
        shown = ", ".join(f"{name}={conditions[name]}" for name in named)
        folder = (bucket_of(user),) if user else ()
        selective = not user or fields != {"user_id"}
        rows = self._rows.with_imports_about(user)
        return _Choice(rows, folder, by_value, by_entry, selective, shown, owners.get("run_id", ""))


class AsyncMemory:
    """The same calls, awaited."""

    def __init__(self, agent: object = None, *, config: object = None, **options: Any) -> None:
        self._sync = Memory(agent, config=config, **options)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        return cls(config=config_dict)

    add, get, get_all = in_thread(Memory.add), in_thread(Memory.get), in_thread(Memory.get_all)
    search, update = in_thread(Memory.search), in_thread(Memory.update)
    delete, delete_all = in_thread(Memory.delete), in_thread(Memory.delete_all)
    history, reset = in_thread(Memory.history), in_thread(Memory.reset)

    def close(self) -> None:
        self._sync.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()


def _collection(config: object) -> str:
    """Collections are kept apart, as in mem0. The other settings name services that Ebbing does not use."""
    settings = config.model_dump(exclude_unset=True, warnings=False) if isinstance(config, BaseModel) else config
    settings = checks.checked_mapping(settings, "The config")
    if settings:
        names = ", ".join(map(str, settings))
        logging.getLogger("ebbing").warning("Of mem0's settings (%s), Ebbing uses only the collection's name.", names)
    store = checks.checked_mapping(settings.get("vector_store"), "vector_store")
    return str(checks.checked_mapping(store.get("config"), "vector_store's config").get("collection_name") or "mem0")


def _refuse_hosted(**arguments: object) -> None:
    if given := [name for name, argument in arguments.items() if argument is not None]:
        raise BadValueError(f"{given[0]} works only on mem0's hosted platform.")


def _count(top_k: object) -> int:
    if type(top_k) is not int or top_k < 0:
        raise BadValueError("top_k must be a whole number, 0 or more.")
    return top_k
