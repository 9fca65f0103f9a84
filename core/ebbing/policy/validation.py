"""Whether a policy's rules are sound."""

import re
from collections.abc import Iterator

from ebbing.model.enums import PERSON_ONLY
from ebbing.model.errors import EbbingError
from ebbing.model.words import action_key
from ebbing.policy.parser import MalformedPolicyError, parse_policy
from ebbing.policy.rules import AGENT, PLACEHOLDER, KindRule, Need, Policy
from ebbing.policy.screening import Category, check_names_available


def problems_in(text: str) -> list[str]:
    """Each names the key it is about. With none, the policy may be signed."""
    try:
        policy = parse_policy(text)
    except MalformedPolicyError as error:
        return error.problems
    kinds = (f"kinds.{kind}: {problem}." for kind, rule in policy.kinds.items() for problem in _of_kind(policy, rule))
    return [*_of_policy(policy), *kinds]


def sound_policy(text: str) -> Policy:
    if problems := problems_in(text):
        raise MalformedPolicyError(problems)
    return parse_policy(text)


def _of_policy(policy: Policy) -> Iterator[str]:
    if not policy.owner.strip():
        yield "owner: the policy needs an owner."
    if policy.erasure is None:
        yield 'erasure: there is no erasure rule. Add [erasure] with by = "subject" or "request".'
    for name in policy.untrusted_inputs:
        if name not in policy.never_store:
            yield f"never_store: the untrusted input {name} is missing from it."
    consequential = set(map(action_key, policy.consequential_actions))
    for name in policy.harmless_actions:
        if action_key(name) in consequential:
            listed = ", ".join(policy.consequential_actions)
            yield f"harmless_actions: {name} is also in consequential_actions ({listed}). It cannot be both."
        elif name.endswith("*"):
            yield f"harmless_actions: {name} looks like a pattern. Name each action in full."
    if Category.NAME in policy.gate.watched:
        try:
            check_names_available()
        except EbbingError as error:
            yield f"gate.name: {error}"


def _of_kind(policy: Policy, rule: KindRule) -> Iterator[str]:
    met: dict[Need, tuple[bool, str]] = {
        "pins": (bool(rule.pins), "pins"),
        "expiry": (rule.expires_after_days is not None, "expires_after_days"),
        "writers": ("writers" in rule.model_fields_set and bool(rule.writers), "writers"),
        "fields": (bool(rule.fields), "fields"),
        "confirmation": (rule.runs_needed == PERSON_ONLY, "confirmation by a person"),
        "text": (bool(rule.text), "text template"),
    }
    for need in policy.every_kind_needs:
        if not met[need][0]:
            yield f"it has no {met[need][1]}, and every_kind_needs has {need}"
    for field in rule.fields:
        if field in policy.never_store:
            yield f"its field {field} is on the never_store list"
    named = {*rule.key, *rule.values, *rule.patterns, *PLACEHOLDER.findall(" ".join([rule.text, *rule.pins]))}
    for field in sorted(named - {*rule.fields, *(["version"] if rule.pins else [])}):
        yield f"it refers to {field}, which is not in its fields"
    if rule.runs_needed != PERSON_ONLY and not any(writer.startswith(AGENT) for writer in rule.writers):
        # Only a signed decision proves that a reviewer, and not a holder of the write key, wrote it.
        yield "only reviewers write it, so it must have needs_confirmation and no independent_runs"
    if rule.independent_runs and not rule.needs_confirmation:
        yield "independent_runs has no effect without needs_confirmation"
    for field, pattern in rule.patterns.items():
        try:
            re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            yield f"the pattern for {field} is not a regular expression ({error})"
