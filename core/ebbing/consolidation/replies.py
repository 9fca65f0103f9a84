"""Asking a model and reading its reply, trusting neither."""

import json
import re
from itertools import islice
from typing import Any

from ebbing.consolidation.bounds import bounded, distinct, flattened
from ebbing.consolidation.terms import (
    MAX_FACTS,
    MAX_FINDINGS,
    MAX_PATTERNS,
    MAX_STEPS,
    MIN_STEPS,
    Digest,
    Model,
    ModelError,
)
from ebbing.model.sameness import spelling

MAX_REPLY_CHARACTERS = 200_000
_MOST_ATTEMPTS = 200
_KEYS = {"findings", "approach", "patterns", "facts", "steps", "lesson"}
_THINKING = re.compile(r"\s*<(think|thinking|reasoning|thought)>", re.IGNORECASE)
# Some chat templates put the opening tag in the prompt, so only the closing one comes back.
_LONE_END = re.compile(r"^</think>|</think>[ \t]*$", re.MULTILINE)
_OBJECT_START = re.compile(r'\{\s*"')
_STEP_NUMBER = re.compile(r"^\s*(?:step )?\d{1,3}[.):]\s+", re.IGNORECASE)


def ask(model: Model, prompt: str) -> str:
    """The reply without the model's thinking. Whatever goes wrong becomes a ModelError."""
    try:
        reply: object = model(prompt)
    except (ModelError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # cancelled tasks are not Exceptions
        # Clients quote the request in their errors, so only the type is safe to keep.
        raise ModelError(f"The model raised {type(error).__name__}.") from None
    if not isinstance(reply, str):
        raise ModelError(f"The model returned {type(reply).__name__}, not a string.")
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise ModelError(f"The model's reply is longer than the limit of {MAX_REPLY_CHARACTERS:,} characters.")
    answer = _without_thinking(str.__str__(reply)).strip()
    if not flattened(answer):
        raise ModelError("The model's reply holds no answer.")
    return answer


def read_digest(answer: str) -> Digest:
    found = _json_object(answer)
    steps = tuple(filter(None, (bounded(_STEP_NUMBER.sub("", step)) for step in _strings(found, "steps"))))
    return Digest(
        findings=distinct(_strings(found, "findings"), MAX_FINDINGS),
        approach=_string(found, "approach"),
        patterns=distinct(_strings(found, "patterns"), MAX_PATTERNS),
        facts=_facts(found),
        steps=steps if MIN_STEPS <= len(steps) <= MAX_STEPS else (),
        lesson=_string(found, "lesson"),
    )


def _without_thinking(reply: str) -> str:
    if opening := _THINKING.match(reply):
        end = re.search(f"</{opening[1]}>", reply, re.IGNORECASE)
        return reply[end.end() :] if end else ""
    end = _LONE_END.search(reply)
    return reply[end.end() :] if end else reply


def _json_object(answer: str) -> dict[str, Any]:
    """The last object with an expected key, since drafts and examples come before the answer."""
    decoder = json.JSONDecoder(strict=False)  # models leave raw line breaks in strings
    found, position = None, 0
    for start in islice(_OBJECT_START.finditer(answer), _MOST_ATTEMPTS):
        if start.start() < position:
            continue
        try:
            value, end = decoder.raw_decode(answer, start.start())
        except (ValueError, RecursionError):
            continue
        value = {key.lower(): item for key, item in value.items()}
        if _KEYS & value.keys():
            found, position = value, end
    if found is None:
        raise ModelError("The model's reply holds no complete JSON object with the keys asked for.")
    return found


def _string(found: dict[str, Any], key: str) -> str:
    value = found.get(key)
    if not isinstance(value, str | None):
        raise ModelError(f'In the model\'s reply, "{key}" is not a string.')
    return bounded(value or "")


def _list(found: dict[str, Any], key: str) -> list[Any]:
    value = found.get(key)
    if value is None or value == "":
        return []
    if not isinstance(value, list):
        raise ModelError(f'In the model\'s reply, "{key}" is not a list.')
    return value


def _strings(found: dict[str, Any], key: str) -> list[str]:
    items = _list(found, key)
    if not all(isinstance(item, str) for item in items):
        raise ModelError(f'In the model\'s reply, "{key}" is not a list of strings.')
    return items


def _facts(found: dict[str, Any]) -> tuple[tuple[str, float], ...]:
    facts: dict[str, tuple[str, float]] = {}
    for item in _list(found, "facts"):
        match item:
            case {"text": str(text), "confidence": int(confidence) | float(confidence)} if (
                not isinstance(confidence, bool) and 0 <= confidence <= 1
            ):
                # A fact cut short could lose the condition that makes it true, so a long one is left out.
                if (kept := bounded(text)) and kept == flattened(text):
                    facts.setdefault(spelling(kept), (kept, abs(float(confidence))))
            case _:
                raise ModelError("In the model's reply, a fact lacks a text or a confidence from 0 to 1.")
    return tuple(sorted(facts.values(), key=lambda fact: -fact[1])[:MAX_FACTS])
