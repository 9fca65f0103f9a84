"""Test memories that the store's own policy accepts, whatever its kinds are."""

import secrets
from typing import Any

from ebbing.agent import Agent
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import Memory
from ebbing.model.terms import Status, Tier
from ebbing.policy.rules import AGENT, ANY_SOURCE, Policy
from ebbing.reviewer import Reviewer
from ebbing.store import Store


def new_marker() -> str:
    """A word that occurs nowhere else, long enough not to turn up in the bytes by chance."""
    return f"m{secrets.token_hex(8)}7"


class Specimens:
    def __init__(self, policy: Policy, store: Store, agent: Agent, reviewer: Reviewer) -> None:
        self._policy = policy
        self._store = store
        self._agent = agent
        self._reviewer = reviewer

    def valid(self, marker: str, **options: Any) -> Memory:
        """An active memory that holds the marker, written and confirmed as the policy requires."""
        kind = self._kind("note", confirmed=False)
        if not self._policy.lets_write(kind, AGENT, self._agent.name):
            return self._reviewer.record(self._agent.scope, kind, **self._content(kind, marker, options))
        memory = self._agent.remember(kind=kind, **self._content(kind, marker, options))
        return self._reviewer.confirm(memory.id) if memory.status is Status.PENDING else memory

    def proposed(self, marker: str, **options: Any) -> Memory:
        """What an agent gets when it writes a kind that needs a person. The policy may refuse it outright."""
        kind = self._kind("relation", confirmed=True)
        return self._agent.remember(kind=kind, **self._content(kind, marker, options))

    def _kind(self, usual: str, *, confirmed: bool) -> str:
        rules = self._policy.kinds.items()
        fit = [kind for kind, rule in rules if rule.tier is not Tier.WORKING and rule.needs_confirmation >= confirmed]
        if not fit:
            raise InvalidInputError("The policy has no kind that waits for a person, so every proposal counts at once.")
        return usual if usual in fit else fit[0]

    def _content(self, kind: str, marker: str, options: dict[str, Any]) -> dict[str, Any]:
        rule = self._policy.kinds[kind]
        # Shaped like a reference, which is what templates take.
        fields = {name: rule.values.get(name, [reference(new_marker())])[0] for name in rule.fields if rule.text}
        if free := [name for name in fields if name not in rule.values]:
            fields[free[0]] = reference(marker)
        pins = dict(options.get("pins", {}))
        for name in rule.required_sources(fields):
            name = reference(new_marker()) if name == ANY_SOURCE else name
            self._store.set_source_version(self._agent.scope, name, pins.setdefault(name, "1"))
        subjects = [new_marker()] if self._policy.erasure and self._policy.erasure.by == "subject" else []
        return {
            "text": None if rule.text else f"The broker {marker} wants renewals quoted in euros",
            "importance": 0.95,  # so that nothing but the guard under test can withhold it
            "request": reference(new_marker()),
            "subjects": subjects,
            **options,
            "fields": {**fields, **options.get("fields", {})},
            "pins": pins,
        }


def reference(marker: str) -> str:
    return f"{marker.upper()}-1"
