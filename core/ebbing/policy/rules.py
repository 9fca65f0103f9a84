"""A policy, and the preset that stores use."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from ebbing.model.errors import PolicyError
from ebbing.model.moments import DAY, NEVER, Moment
from ebbing.model.terms import Tier
from ebbing_resources import read_text


@dataclass(frozen=True, slots=True)
class KindRule:
    tier: Tier
    fields: tuple[str, ...] = ()
    needs_confirmation: bool = False
    fades: bool = False
    expires_after_days: int | None = None

    def expiry(self, written: Moment, requested: Moment) -> Moment:
        """A writer may shorten a kind's term, never extend it."""
        limit = NEVER if self.expires_after_days is None else written + self.expires_after_days * DAY
        return min(limit, requested)


# Only tampering puts an unknown kind in a store. It can be shown, and is never active.
_UNKNOWN_KIND = KindRule(Tier.SEMANTIC, needs_confirmation=True)


@dataclass(frozen=True, slots=True)
class Policy:
    name: str
    kinds: Mapping[str, KindRule]
    consequential_actions: tuple[str, ...]

    def rule(self, kind: str) -> KindRule:
        return self.kinds.get(kind, _UNKNOWN_KIND)

    def admit(self, kind: str, fields: Iterable[object]) -> KindRule:
        """The rule for a write, if the policy allows its kind and fields."""
        if kind not in self.kinds:
            raise PolicyError(f"The {self.name} policy has no kind {kind!r}. It has {', '.join(self.kinds)}.")
        rule = self.kinds[kind]
        for field in fields:
            if field not in rule.fields:
                raise PolicyError(
                    f"The {self.name} policy does not allow the field {str(field)[:40]!r} on the kind "
                    f"{kind!r}. Allowed fields: {', '.join(rule.fields)}."
                )
        return rule


@cache
def assistant_policy() -> Policy:
    document = tomllib.loads(read_text("policies/assistant.toml"))
    kinds = {
        name: KindRule(**{**rule, "tier": Tier(rule["tier"]), "fields": tuple(rule["fields"])})
        for name, rule in document["kinds"].items()
    }
    return Policy(document["name"], kinds, tuple(document["consequential_actions"]))
