"""A call's arguments: exactly, for binding an answer to them, and as the policy lets them be stored."""

import dataclasses
import json
import math
import re
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from ebbing.model.checks import MAX_NESTING, checked_text
from ebbing.model.errors import InvalidInputError
from ebbing.model.records import canonical_json
from ebbing.model.words import action_key, action_name
from ebbing.policy.rules import Policy
from ebbing.write.gate import masked_text

MAX_ARGUMENT_BYTES = 100_000
NOT_STORED = "(not stored)"
_REFERENCE = re.compile(r"[\w.:/#+-]{1,80}")


def plain_arguments(arguments: Mapping[str, object]) -> dict[str, Any]:
    plain: dict[str, Any] = _plain(arguments, MAX_NESTING)
    checked_text(canonical_json(plain), "The arguments' JSON", MAX_ARGUMENT_BYTES)
    return plain


def shown_action(policy: Policy, action: str) -> str:
    """A model may put a whole command, secrets and all, in an action's name."""
    shown = masked_text(policy, action)
    return action_key(action) if shown == action else shown


def shown_arguments(policy: Policy, arguments: dict[str, Any]) -> dict[str, Any]:
    """What the gate would mask or refuse in a memory is masked here, so that the call can still be answered."""
    free_text = any(map(policy.has_free_text, policy.kinds))

    def shown(value: Any) -> Any:
        if isinstance(value, list):
            return [shown(item) for item in value]
        if isinstance(value, dict):
            pairs: dict[str, Any] = {}
            for key, item in value.items():
                name = shown(key)
                while name in pairs:  # two masked names must not hide one of their values
                    name += "'"
                pairs[name] = NOT_STORED if {key.lower(), action_name(key)} & set(policy.never_store) else shown(item)
            return pairs
        if type(value) not in (str, int):
            return value
        if value != "" and not (free_text or _REFERENCE.fullmatch(str(value))):
            return NOT_STORED
        return value

    return dict(shown(json.loads(masked_text(policy, json.dumps(arguments, ensure_ascii=False)))))


def _plain(value: object, levels_left: int) -> Any:
    if levels_left < 0:
        raise InvalidInputError(f"The arguments are nested more than {MAX_NESTING} levels deep.")
    if isinstance(value, Enum):
        return _plain(value.value, levels_left)
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return str.__str__(value) if isinstance(value, str) else value
    if isinstance(value, float | Decimal | UUID | PurePath | date | time | timedelta):
        return str(value)
    if isinstance(value, BaseModel):
        value = dict(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {str.__str__(key): _plain(item, levels_left - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, levels_left - 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((_plain(item, levels_left - 1) for item in value), key=canonical_json)
    # An object's repr may leave out the very thing that matters.
    raise InvalidInputError(
        f"A person cannot be shown an argument of type {type(value).__name__}, so could not approve it. "
        "Pass plain data with strings for keys, or name the parameter in `ignore`."
    )
