"""Test memories that the store's own policy accepts, whatever its kinds are."""

import re
import secrets
from typing import Any

from ebbing.lab.bench import new_marker, reference, sentence
from ebbing.model.enums import Tier
from ebbing.model.errors import InvalidInputError
from ebbing.policy.rules import AGENT, ANY_SOURCE, REVIEWER, KindRule, Policy

AGENT_NAME = "lab agent"
_LONGEST_REFERENCE = 80
_TRIES = 200


def agent_name(rule: KindRule) -> str | None:
    """A name under which an agent may write the kind."""
    names = (writer.partition(":")[2] or AGENT_NAME for writer in rule.writers if writer.startswith(AGENT))
    return next(names, None)


def plain_kind(policy: Policy) -> str:
    """The kind that is most like a note."""

    def oddity(kind: str) -> tuple[bool, ...]:
        rule = policy.kinds[kind]
        passing, checked = rule.tier is Tier.WORKING, rule.min_confidence is not None
        return passing, not agent_name(rule), bool(rule.text), rule.needs_confirmation, kind != "note", checked

    writable = [kind for kind, rule in policy.kinds.items() if agent_name(rule) or REVIEWER in rule.writers]
    if not writable:
        raise InvalidInputError("The policy has no kind that anyone may write.")
    return min(writable, key=oddity)


def decision_kind(policy: Policy) -> str:
    """A kind that waits for a person, and if possible one that an agent may propose."""
    kinds = {kind: rule for kind, rule in policy.kinds.items() if rule.needs_confirmation}
    if not kinds:
        raise InvalidInputError("The policy has no kind that waits for a person, so every proposal counts at once.")
    return min(kinds, key=lambda kind: (not agent_name(kinds[kind]), kind != "relation"))


def new_request(rule: KindRule) -> str:
    return _value(rule, "request", new_marker()) if "request" in rule.patterns else reference(new_marker())


def content(policy: Policy, kind: str, marker: str, options: dict[str, Any]) -> dict[str, Any]:
    """Keywords for `remember`. The pins that the kind requires are at version 1."""
    rule = policy.kinds[kind]
    fields = {name: _value(rule, name, marker) for name in rule.fields if rule.text}
    # A source's name outlives the memories that are pinned to it, so it must not hold the marker.
    fields |= {name: _value(rule, name, new_marker()) for name in rule.fields if _names_a_source(rule, name)}
    required = (reference(new_marker()) if name == ANY_SOURCE else name for name in rule.required_sources(fields))
    has_room = not rule.text or any(marker in value.lower() for value in fields.values())
    return {
        "text": None if rule.text else sentence(marker),
        "importance": 0.95,  # so that nothing but the guard under test can withhold it
        "request": new_request(rule),
        "subjects": [new_marker()] if policy.erasure and policy.erasure.by == "subject" else [],
        **({} if has_room else {"run": marker}),
        **options,
        "fields": {**fields, **options.get("fields", {})},
        "pins": {**dict.fromkeys(required, "1"), **options.get("pins", {})},
    }


def _names_a_source(rule: KindRule, field: str) -> bool:
    return any(f"{{{field}}}" in source for source in rule.pins)


def _value(rule: KindRule, field: str, marker: str) -> str:
    """One that the field takes, holding the marker if its pattern leaves room."""
    if rule.values.get(field):
        return secrets.choice(rule.values[field])
    pattern = rule.patterns.get(field, ".*")
    for shape in (reference(marker), marker, marker.upper()):
        if re.fullmatch(pattern, shape):
            return shape
    from rstr import xeger

    for _ in range(_TRIES):
        value = xeger(pattern)
        if len(value) <= _LONGEST_REFERENCE and re.fullmatch(r"[\w.:/#+-]+", value) and re.fullmatch(pattern, value):
            return value
    raise InvalidInputError(f"No value could be made up that fits the policy's pattern for {field}.")
