"""Changing how a policy forgets, and leaving the rest of its text, comments included, as it is."""

from dataclasses import dataclass
from typing import Any

from ebbing.model.errors import InvalidInputError
from ebbing.policy.parser import parse_policy, upgraded_text
from ebbing.policy.rules import Fades, Policy
from ebbing.policy.validation import sound_policy


@dataclass(frozen=True)
class Settings:
    """None leaves a setting as it is, and 0 takes a term, an expiry or a budget away."""

    kind: str | None = None
    model: str | None = None
    fades: Fades | None = None
    threshold: float | None = None
    term: int | None = None  # of ttl, in days
    expiry: int | None = None
    budget: int | None = None
    strategy: str | None = None

    @classmethod
    def of(cls, policy: Policy, kind: str | None = None) -> "Settings":
        kind = kind or next((name for name, rule in policy.kinds.items() if rule.fades), next(iter(policy.kinds)))
        if kind not in policy.kinds:
            raise InvalidInputError(f"The policy has no kind {kind[:40]!r}, only {', '.join(policy.kinds)}.")
        rule, budget = policy.kinds[kind], policy.budget
        return cls(
            kind=kind,
            model=rule.decay,
            fades=rule.fades,
            threshold=None if rule.decay == "ttl" else getattr(policy.decay, rule.decay).threshold,
            term=policy.decay.ttl.days or 0,
            expiry=rule.expires_after_days or 0,
            budget=budget.memories if budget else 0,
            strategy=budget.strategy if budget else None,
        )


def with_settings(text: str, wanted: Settings) -> str:
    """Raises if the result could not be signed."""
    import tomlkit

    policy = parse_policy(text)
    now, document = Settings.of(policy, wanted.kind), tomlkit.parse(upgraded_text(text))
    model, kind = wanted.model or str(now.model), str(now.kind)
    if wanted.threshold is not None and model == "ttl":
        raise InvalidInputError("The ttl model has a term, not a threshold.")
    if wanted.term is not None and model != "ttl":
        raise InvalidInputError(f"The {model} model has a threshold, not a term.")
    if wanted.strategy and not (now.budget if wanted.budget is None else wanted.budget):
        raise InvalidInputError("A strategy needs a budget.")
    for path, old, new in (
        (("kinds", kind, "decay"), now.model, wanted.model),
        (("kinds", kind, "fades"), now.fades, wanted.fades),
        (("kinds", kind, "expires_after_days"), now.expiry, wanted.expiry),
        (("decay", model, "threshold"), getattr(getattr(policy.decay, model), "threshold", None), wanted.threshold),
        (("decay", "ttl", "days"), now.term, wanted.term),
        (("budget",) if wanted.budget == 0 else ("budget", "memories"), now.budget, wanted.budget),
        (("budget", "strategy"), now.strategy, wanted.strategy),
    ):
        if new is not None and new != old:
            _put(document, path, None if type(new) is int and not new else new)
    changed = tomlkit.dumps(document)
    sound_policy(changed)
    return changed


def _put(table: Any, path: tuple[str, ...], value: object) -> None:
    name, *rest = path
    if value is None and not rest:
        del table[name]
    elif rest and name in table:
        _put(table[name], tuple(rest), value)
    else:
        for inner in reversed(rest):
            value = {inner: value}
        table[name] = value
