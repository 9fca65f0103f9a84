"""A policy's rules in plain words."""

from ebbing.decay.importance import UNIMPORTANT_UNDER
from ebbing.model.terms import Fading
from ebbing.policy.rules import ANY_SOURCE, KindRule, Policy
from ebbing_ui.widgets.facts import Fact

_HANDLINGS = {"refuse": "Refused", "mask": "Masked", "flag": "Flagged"}
_FADING = {
    Fading.NONE: "",
    Fading.UNIMPORTANT: f"fades only if given an importance under {UNIMPORTANT_UNDER}",
    Fading.ALL: "fades",
}


def kind_facts(policy: Policy) -> list[Fact]:
    return [Fact(kind, _in_words(rule)) for kind, rule in policy.kinds.items()]


def gate_facts(policy: Policy) -> list[Fact]:
    watched, harmless = policy.gate.watched, ", ".join(policy.harmless_actions)
    facts = [
        *(
            Fact(title, ", ".join(c for c in watched if watched[c] == handling))
            for handling, title in _HANDLINGS.items()
        ),
        Fact("Quarantined", "what reads as an instruction or a claim of privilege" if policy.gate.quarantine else ""),
        Fact("Never stored", ", ".join(policy.never_store)),
        Fact("Need authority", "all actions" + (f" but {harmless}" if harmless else "")),
    ]
    return [fact for fact in facts if fact.value]


def forgetting_facts(policy: Policy) -> list[Fact]:
    grace, budget = ", ".join(f"{status} {days} d" for status, days in policy.retention.items()), policy.budget
    return [
        Fact("Kept while", grace or "without limit, in any status"),
        Fact("Budget", f"{budget.memories:,} in each scope, by {budget.strategy}" if budget else "none"),
    ]


def _in_words(rule: KindRule) -> str:
    runs = f" or {rule.independent_runs} runs" if rule.independent_runs else ""
    parts = (
        f"written by {' or '.join(rule.writers) or 'nobody'}" if "agent" not in rule.writers else "",
        f"waits for a person{runs}" if rule.needs_confirmation else "active at once",
        f"pinned to {', '.join(rule.pins).replace(ANY_SOURCE, 'a source')}" if rule.pins else "",
        f"weakens by {rule.decay}" if rule.needs_history else "",
        _FADING[rule.fading],
        f"a session expires after {rule.session_expires_after_days} d" if rule.session_expires_after_days else "",
        f"expires after {rule.expires_after_days} d" if rule.expires_after_days else "",
    )
    return "; ".join(filter(None, parts))
