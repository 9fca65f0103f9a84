"""The decorator that puts a function behind the authority gate."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, cast

from ebbing.model.errors import InvalidInputError
from ebbing.review.approvals import Call
from ebbing.review.call_arguments import plain_arguments

Function = TypeVar("Function", bound=Callable[..., Any])
Supporting = Callable[..., Iterable[str]] | Iterable[str] | None


def guarded(
    function: Function,
    call_for: Callable[[Mapping[str, object], Iterable[str] | None], Call],
    supporting: Supporting,
    wait: float,
    ignore: Iterable[object],
) -> Function:
    signature = inspect.signature(function)
    if unknown := sorted(map(str, set(ignore) - set(signature.parameters))):
        raise InvalidInputError(f"ignore names {', '.join(unknown)}, which the function does not take.")
    left_out = {*ignore, *({"self", "cls"} & set(list(signature.parameters)[:1]))}

    def named(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, object]:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return {name: value for name, value in bound.arguments.items() if name not in left_out}

    def call_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        return call_for(named(args, kwargs), supporting(*args, **kwargs) if callable(supporting) else supporting)

    def require_unchanged(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if call.arguments != plain_arguments(named(args, kwargs)):
            raise InvalidInputError(
                "The arguments were changed while the call waited for approval, so it was not made."
            )

    @functools.wraps(function)
    def plain(*args: Any, **kwargs: Any) -> Any:
        call = call_of(args, kwargs)
        call.clear(wait)
        require_unchanged(call, args, kwargs)
        return function(*args, **kwargs)

    @functools.wraps(function)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        call = call_of(args, kwargs)
        await call.aclear(wait)
        require_unchanged(call, args, kwargs)
        return await function(*args, **kwargs)

    return cast(Function, awaited if inspect.iscoroutinefunction(function) else plain)
