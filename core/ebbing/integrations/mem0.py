"""mem0's client over a store: `from ebbing.integrations.mem0 import Memory`. It needs neither mem0 nor a model."""

import asyncio
import functools
import hashlib
import logging
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ebbing import home
from ebbing.agent import Agent
from ebbing.integrations._mem0_rows import OWNERS, PROMOTED, Rows, bucket_of, matches, new_path, path_of
from ebbing.integrations._sifting import Where
from ebbing.model import checks
from ebbing.model.errors import InvalidInputError
from ebbing.model.terms import Origin
from ebbing.remembering.entry import Entry, Path
from ebbing.store import Store

__all__ = ["AsyncMemory", "Memory"]

Json = dict[str, Any]
_P = ParamSpec("_P")
_Result = TypeVar("_Result")
_UNSET: Any = object()


class _BadValueError(InvalidInputError, ValueError):
    """Programs written for mem0 catch ValueError."""


class Memory:
    """Without an agent it uses the scope `default` of the store at `EBBING_STORE`, or of one in the data folder."""

    def __init__(
        self, agent: Agent | None = None, *, origin: str = Origin.UNTRUSTED, importance: float | None = None
    ) -> None:
        self._store = None
        if agent is None:
            home.data_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
            self._store = Store.open(os.environ.get("EBBING_STORE") or home.data_folder() / "mem0.ebbing")
            agent = self._store.agent("default", "mem0")
        self._rows = Rows(agent, "mem0", origin=origin, importance=importance)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        _ignore_settings(config_dict)
        return cls()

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
        expiration_date: str | date | None = None,
        infer: bool = True,
    ) -> Json:
        """Each message but the system's is stored as it is. With `infer`, one that is already there is skipped."""
        owners = _owners({"user_id": user_id, "agent_id": agent_id, "run_id": run_id})
        user, common = owners.get("user_id"), {**owners, "metadata": _metadata(metadata)}
        if day := _day(expiration_date):
            common["expiration_date"] = day
        values = [{**common, **message} for message in _messages(messages)]
        puts = [self._rows.prepare(new_path(user), value, **_options(value)) for value in values]
        results = []
        with self._rows.together():
            known = [v for v, put in zip(values, puts, strict=True) if infer and self._rows.has_value(put, v)]
            for value, put in zip(values, puts, strict=True):
                if value not in known:
                    known += [value] if infer else []
                    memory = self._rows.save(put)
                    said = {"actor_id": value.get("actor_id"), "role": value["role"]}
                    event = "NONE" if self._rows.withheld(memory) else "ADD"
                    results.append({"id": put.path[1], "memory": memory.text, "event": event, **said})
        return {"results": results}

    def get(self, memory_id: str) -> Json | None:
        found = self._rows.of_id(memory_id).get(path_of(memory_id), expired=True)
        given = self._rows.hand_over([found] if found else [], reinforce=False)
        return {**_item(given[0]), "score": None} if given else None

    def get_all(
        self,
        /,
        *,
        filters: Json | None = None,
        top_k: int = 20,
        show_expired: bool = False,
        limit: int | None = None,
        **owners: str | None,
    ) -> Json:
        """The newest first. `user_id=` and `limit=` work too, as they did before mem0 2."""
        rows, folder, where = self._choose(filters, owners)
        found = rows.listed(folder, where=where, limit=top_k if limit is None else limit, expired=show_expired)
        return {"results": [_item(entry) for entry in rows.hand_over(found, reinforce=False)]}

    def search(
        self,
        /,
        query: str,
        *,
        filters: Json | None = None,
        top_k: int = 20,
        threshold: float | None = 0.1,
        rerank: bool = False,
        limit: int | None = None,
        **owners: str | None,
    ) -> Json:
        rows, folder, where = self._choose(filters, owners)
        named = {*(filters or ()), *(name for name, id_ in owners.items() if id_ is not None)}
        most, selective = top_k if limit is None else limit, not folder or named != {"user_id"}
        found = rows.recall(folder, query, where, most, threshold or 0, selective=selective)
        return {"results": [{**_item(entry), "score": entry.score} for entry in found]}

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
            raise _BadValueError("Give at least one of text, metadata and expiration_date.")
        rows = self._rows.of_id(memory_id)
        with rows.together():
            (old,) = rows.hand_over([_existing(rows, memory_id)], reinforce=False)
            value = {**old.value, "metadata": {**old.value.get("metadata", {}), **_metadata(metadata)}}
            if text is not None:
                value["memory"] = checks.checked_text(text)
            if expiration_date is not _UNSET:
                value["expiration_date"] = _day(expiration_date)
            notice = rows.withheld(rows.put(old.path, value, **_options(value)))
        return {"message": f"The update is not in use. {notice}" if notice else "Memory updated successfully!"}

    def delete(self, memory_id: str) -> Json:
        """This is no erasure: it gives no proof, and leaves what derives from the memory."""
        rows = self._rows.of_id(memory_id)
        with rows.together():
            rows.delete([_existing(rows, memory_id).path])
        return {"message": "Memory deleted successfully!"}

    def delete_all(self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None) -> Json:
        owners = _owners({"user_id": user_id, "agent_id": agent_id, "run_id": run_id})
        rows, folder, where = self._choose(owners, {})
        with rows.together():
            for path in rows.written(folder, lambda entry: where(entry.value)):
                self._rows.of_id(path[1]).delete([path])
        return {"message": "Memories deleted successfully!"}

    def reset(self) -> None:
        """Deletes all that this client has written in its scope. Imported memories go only by their user."""
        self._rows.clear()

    def history(self, memory_id: str) -> list[Json]:
        """Empty after a delete, which takes the earlier texts too."""
        rows = self._rows.of_id(memory_id)
        versions = rows.hand_over(rows.history(path_of(memory_id)), reinforce=False)
        return [_change(before, after) for before, after in zip([None, *versions], versions, strict=False)]

    def _choose(self, filters: Json | None, owners: Json) -> tuple[Rows, Path, Where]:
        if unknown := owners.keys() - set(OWNERS):
            raise _BadValueError(f"Ebbing's mem0 client does not take {', '.join(sorted(unknown))}.")
        conditions: Json = {str(name): given for name, given in checks.checked_mapping(filters, "filters").items()}
        conditions |= {name: id_ for name, id_ in owners.items() if id_ is not None}
        checks.check_nesting(conditions)
        if not any(name in conditions for name in OWNERS):
            raise _BadValueError("filters must name a user_id, an agent_id or a run_id.")
        plain = {name: id_ for name in OWNERS if isinstance(id_ := conditions.get(name), str | int) and id_ != "*"}
        conditions |= _owners(plain) if plain else {}
        user = conditions["user_id"] if "user_id" in plain else None
        return self._rows.of_user(user), (bucket_of(user),) if user else (), lambda value: matches(value, conditions)


def _in_thread(
    method: Callable[Concatenate[Memory, _P], _Result],
) -> Callable[Concatenate["AsyncMemory", _P], Awaitable[_Result]]:
    async def awaited(self: "AsyncMemory", /, *args: _P.args, **kwargs: _P.kwargs) -> _Result:
        return await asyncio.to_thread(method, self._memory, *args, **kwargs)

    return functools.update_wrapper(awaited, method)


class AsyncMemory:
    """The same calls, awaited."""

    def __init__(self, agent: Agent | None = None, **options: Any) -> None:
        self._memory = Memory(agent, **options)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        _ignore_settings(config_dict)
        return cls()

    add, get, get_all = _in_thread(Memory.add), _in_thread(Memory.get), _in_thread(Memory.get_all)
    search, update = _in_thread(Memory.search), _in_thread(Memory.update)
    delete, delete_all = _in_thread(Memory.delete), _in_thread(Memory.delete_all)
    history, reset = _in_thread(Memory.history), _in_thread(Memory.reset)

    def close(self) -> None:
        self._memory.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()


def _ignore_settings(settings: Mapping[str, Any]) -> None:
    if settings:
        logging.getLogger("ebbing").warning("Ebbing does not use mem0's settings: %s.", ", ".join(settings))


def _existing(rows: Rows, memory_id: str) -> Entry:
    if found := rows.get(path_of(memory_id), expired=True):
        return found
    raise _BadValueError(f"Memory with id {str(memory_id)[:40]} not found")


def _owners(given: Mapping[str, object]) -> dict[str, str]:
    named = {name: checks.checked_name(str(id_), name).strip() for name, id_ in given.items() if id_ is not None}
    if not named:
        raise _BadValueError("Give a user_id, an agent_id or a run_id.")
    return named


def _metadata(metadata: object) -> Json:
    return {
        str(name): item for name, item in checks.checked_mapping(metadata, "metadata").items() if name not in OWNERS
    }


def _messages(messages: object) -> Iterator[Json]:
    listed = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    for message in checks.checked_list([listed] if isinstance(listed, dict) else listed, "messages"):
        if not (isinstance(message, dict) and isinstance(message.get("role"), str)):
            raise _BadValueError("A message must be a dict with a role and content.")
        content = message.get("content") or ""
        if isinstance(content, list):
            content = "\n".join(str(part["text"]) for part in content if isinstance(part, dict) and "text" in part)
        if message["role"] != "system" and str(content).strip():
            named = {"actor_id": message["name"]} if message.get("name") else {}
            yield {"memory": checks.checked_text(content), "role": message["role"], **named}


def _day(given: object) -> str | None:
    try:
        day = date.fromisoformat(given) if isinstance(given, str) else given
    except ValueError:
        day = given
    if day is None or isinstance(day, date):
        return date(day.year, day.month, day.day).isoformat() if day else None
    raise _BadValueError("expiration_date must be a date in the form YYYY-MM-DD.")


def _options(value: Json) -> Json:
    """As in mem0, a memory lasts to the end of its expiration date, in UTC."""
    day = date.fromisoformat(value["expiration_date"]) if value.get("expiration_date") else date.max
    expires = None if day == date.max else datetime.combine(day + timedelta(days=1), time(), UTC)
    return {"subjects": [value["user_id"]] if value.get("user_id") else [], "expires": expires}


def _change(before: Entry | None, after: Entry) -> Json:
    return {
        "id": after.memory.id,
        "memory_id": after.path[1],
        "old_memory": before.memory.text if before else None,
        "new_memory": after.memory.text,
        "event": "UPDATE" if before else "ADD",
        "created_at": after.created.isoformat(),
        "updated_at": after.updated.isoformat(),
        "is_deleted": False,
        "actor_id": after.value.get("actor_id"),
        "role": after.value.get("role"),
    }


def _item(entry: Entry) -> Json:
    text = entry.memory.text
    return {
        "id": entry.path[1],
        "memory": text,
        "hash": hashlib.md5(text.encode(), usedforsecurity=False).hexdigest(),
        "metadata": entry.value.get("metadata") or None,
        "created_at": entry.created.isoformat(),
        "updated_at": entry.updated.isoformat(),
        **{name: entry.value[name] for name in PROMOTED if entry.value.get(name)},
    }
