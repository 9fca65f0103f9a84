"""A policy's rules in plain words, as pairs of a title and a text."""

from collections import defaultdict

from ebbing.decay.importance import UNIMPORTANT_UNDER
from ebbing.model.display import counted
from ebbing.model.enums import Fading, Tier
from ebbing.policy.rules import ANY_SOURCE, KindRule, Policy, TimeToLive

Facts = list[tuple[str, str]]

_HANDLINGS = {"refuse": "Refused", "mask": "Masked", "flag": "Flagged"}
_FADING = {
    Fading.NONE: "",
    Fading.UNIMPORTANT: f"fades only if given an importance under {UNIMPORTANT_UNDER}",
    Fading.ALL: "fades",
}
_ENDINGS = {
    "faded": "fades",
    "expired": "expires",
    "stale": "goes stale",
    "superseded": "is superseded",
    "rejected": "is rejected",
}


def kind_facts(policy: Policy) -> Facts:
    return [(kind, _in_words(rule, policy.decay.ttl)) for kind, rule in policy.kinds.items()]


def gate_facts(policy: Policy) -> Facts:
    watched, harmless = policy.gate.watched, ", ".join(policy.harmless_actions)
    facts = [
        *((title, ", ".join(c for c in watched if watched[c] == handling)) for handling, title in _HANDLINGS.items()),
        ("Quarantined", "what reads as an instruction or a claim of privilege" if policy.gate.quarantine else ""),
        ("Never stored", ", ".join(policy.never_store)),
        ("Need authority", "all actions" + (f" but {harmless}" if harmless else "")),
    ]
    return [(title, text) for title, text in facts if text]


def forgetting_facts(policy: Policy) -> Facts:
    endings = defaultdict[int, list[str]](list)
    for status, days in policy.retention.items():
        endings[days].append(_ENDINGS[status])
    grace = "; ".join(f"{counted(days, 'day')} after it {' or '.join(ends)}" for days, ends in endings.items())
    budget = policy.budget
    return [
        ("Swept", f"a memory is deleted {grace}" if grace else "nothing is deleted for its age or status"),
        ("Budget", f"{budget.memories:,} in each scope, by the {budget.strategy} strategy" if budget else "none"),
    ]


def _in_words(rule: KindRule, ttl: TimeToLive) -> str:
    runs = f" or {rule.independent_runs} runs" if rule.independent_runs else ""
    terms = {
        "a session expires": rule.session_expires_after_days,
        "expires": rule.expires_after_days,
        "one that failed expires": rule.failed_expires_after_days,
        "grows weak": ttl.days if rule.decay == "ttl" else None,
    }
    parts = (
        f"written by {' or '.join(rule.writers) or 'nobody'}" if "agent" not in rule.writers else "",
        f"waits for a person{runs} to confirm it" if rule.needs_confirmation else "active at once",
        f"pinned to {', '.join(rule.pins).replace(ANY_SOURCE, 'a source')}" if rule.pins else "",
        f"weakens by the {rule.decay} model" if rule.needs_history else "",
        _FADING[rule.fading],
        *(f"{what} after {counted(days, 'day')}" for what, days in terms.items() if days),
        "" if rule.expires_after_days else "no fixed term",
        "never swept" if rule.tier is Tier.PROCEDURAL else "",
    )
    return "; ".join(filter(None, parts))
