"""Ways for agent frameworks to use a store. Each module needs its own extra."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

_P = ParamSpec("_P")
_Result = TypeVar("_Result")


def in_thread(
    method: Callable[Concatenate[Any, _P], _Result],
) -> Callable[Concatenate[Any, _P], Coroutine[Any, Any, _Result]]:
    """The awaited form of a method, for a class that keeps its blocking twin as `_sync`."""

    async def awaited(self: Any, /, *args: _P.args, **kwargs: _P.kwargs) -> _Result:
        return await asyncio.to_thread(method, self._sync, *args, **kwargs)

    return functools.update_wrapper(awaited, method)
