"""The write gate: the policy's verdict on a draft. A refusal names the rule and quotes none of the text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ebbing.engine.engine import Engine
from ebbing.model.checks import checked_text, encoded_fields
from ebbing.model.errors import PolicyError
from ebbing.model.records import stored_object
from ebbing.model.terms import MASKED
from ebbing.model.words import strings_in
from ebbing.policy.rules import ANY_SOURCE, Gate, KindRule, Policy, filled
from ebbing.policy.screening import Finding, find_sensitive, masked, suspicion
from ebbing.remembering.draft import Draft
from ebbing.trust.authority import action_name

_SCREENED_UNDER_LOCK_UP_TO = 2_000
_PLAIN_WORD = re.compile("[a-z]+")
_REFERENCE = re.compile(r"[\w.:/#+-]{1,80}")


class Writer(NamedTuple):
    role: str
    name: str


class Screen:
    """The detectors, remembering what they said: rows that come in together repeat their keys and tags.

    It holds text, so keep it no longer than those rows.
    """

    def __init__(self, gate: Gate) -> None:
        self._watched = gate.watched
        self._findings: dict[str, list[Finding]] = {}
        self._suspicions: dict[str, str | None] = {}

    def findings(self, text: str) -> list[Finding]:
        if text not in self._findings:
            self._findings[text] = find_sensitive(text, self._watched)
        return self._findings[text]

    def suspicion(self, text: str) -> str | None:
        if text not in self._suspicions:
            self._suspicions[text] = suspicion(text)
        return self._suspicions[text]


def admit(policy: Policy, draft: Draft, writer: Writer) -> Draft:
    """The draft as it may be stored: worded, masked, flagged and perhaps quarantined."""
    fields = stored_object(draft.fields) if draft.fields else {}
    for rule_name, problem in _broken_rules(policy, draft, fields, writer):
        raise refusal(policy, rule_name, problem)
    rule = policy.kinds[draft.kind]
    if rule.text:
        version = next((draft.pins[name] for name in rule.required_sources(fields) if name in draft.pins), "")
        draft = replace(draft, text=filled(rule.text, {**fields, "version": version}))
    checked_text(draft.text)
    return draft if draft.screened_by is policy.gate else _screened(policy, draft, fields, rule)


def screened_ahead(engine: Engine, draft: Draft) -> Draft:
    """Screening a long text can take seconds, which must not be spent holding the write lock."""
    if len(draft.text) + len(draft.fields) <= _SCREENED_UNDER_LOCK_UP_TO:
        return draft
    with engine.read() as reading:
        policy = reading.policy
    return screened(policy, draft)


def screened(policy: Policy, draft: Draft, screen: Screen | None = None) -> Draft:
    """`admit` then has only the rules left to check, unless the policy has changed meanwhile."""
    rule = policy.rule(draft.kind)
    if rule.text or _is_too_large(policy, draft):  # `admit` has yet to word it, or will refuse it
        return draft
    return replace(_screened(policy, draft, stored_object(draft.fields), rule, screen), screened_by=policy.gate)


def refusal(policy: Policy, rule_name: str, problem: str) -> PolicyError:
    return PolicyError(f"The {policy.name} policy refuses this write by its rule {rule_name}: {problem}.")


def _broken_rules(policy: Policy, draft: Draft, fields: dict[str, Any], writer: Writer) -> Iterator[tuple[str, str]]:
    if draft.kind not in policy.kinds:
        yield "kinds", f"it has no kind {draft.kind[:40]!r}, only {', '.join(policy.kinds)}"
        return
    rule, where = policy.kinds[draft.kind], f"kinds.{draft.kind}"
    if not policy.lets_write(draft.kind, *writer):
        yield f"{where}.writers", f"only {', '.join(rule.writers) or 'nobody'} may write this kind"
    if fields:
        yield from _broken_field_rules(policy, rule, where, fields)
    if rule.text:
        yield from _free_text(policy, rule, where, draft, fields)
    for source in rule.required_sources(fields) if rule.pins else ():
        if not (draft.pins if source == ANY_SOURCE else source in draft.pins):
            wanted = "a source" if source == ANY_SOURCE else source[:80]
            yield f"{where}.pins", f"it must be pinned to a version of {wanted}"
    erasure = policy.erasure
    if erasure and erasure.tag_required and not (draft.request if erasure.by == "request" else draft.subjects):
        yield "erasure.tag_required", f"it must name its {erasure.by}, so that it can be erased"
    if _is_too_large(policy, draft):
        yield "limits.bytes", f"a memory may have up to {policy.limits.bytes:,} bytes"


def _is_too_large(policy: Policy, draft: Draft) -> bool:
    limit = policy.limits.bytes
    return len(draft.text.encode()) > limit or len(draft.fields.encode()) > limit


def field_names_refused(rule: KindRule, fields: dict[str, Any]) -> list[str]:
    return [name for name in fields if name not in rule.fields]


def _broken_field_rules(
    policy: Policy, rule: KindRule, where: str, fields: dict[str, Any]
) -> Iterator[tuple[str, str]]:
    for name in sorted(set(_keys(fields)).intersection(policy.never_store)) if policy.never_store else ():
        yield "never_store", f"{name} must never be stored"
    for name in field_names_refused(rule, fields):
        allowed = f"is not among {', '.join(rule.fields)}" if rule.fields else "is not allowed, as this kind has none"
        yield f"{where}.fields", f"the field {name[:40]!r} {allowed}"
    for name, value in fields.items():
        if name in rule.values and value not in rule.values[name]:
            yield f"{where}.values", f"{name} must be one of {', '.join(rule.values[name])}"
        if name in rule.patterns and not (_is_reference(value) and re.fullmatch(rule.patterns[name], value)):
            yield f"{where}.patterns", f"{name} must match {rule.patterns[name]}"
    confidence = fields.get("confidence", 1)
    if rule.min_confidence is not None and not (type(confidence) in (int, float) and 0 <= confidence <= 1):
        yield f"{where}.min_confidence", "confidence must be a number from 0 to 1"


def _free_text(
    policy: Policy, rule: KindRule, where: str, draft: Draft, fields: dict[str, Any]
) -> Iterator[tuple[str, str]]:
    """A kind with a template leaves no place for a sentence or a name."""
    if draft.text:
        yield f"{where}.text", "this kind is worded from its fields and takes no text"
    for name in rule.fields:
        if name not in rule.values and not _is_reference(fields.get(name)):
            yield f"{where}.fields", f"{name} must be given, as a reference without spaces"
        elif name not in fields:
            yield f"{where}.fields", f"{name} must be given"
    if draft.subjects and not (policy.erasure and policy.erasure.by == "subject"):
        yield f"{where}.text", "this kind takes no subjects"
    tags = (draft.request, draft.run, *draft.subjects, *draft.pins, *draft.pins.values())
    if not all(_is_reference(tag) for tag in tags if tag):
        yield f"{where}.text", "its request, run, subjects and pins must be references without spaces"
    if draft.request and "request" in rule.patterns and not re.fullmatch(rule.patterns["request"], draft.request):
        yield f"{where}.patterns", f"request must match {rule.patterns['request']}"


def _is_reference(value: object) -> bool:
    return isinstance(value, str) and bool(_REFERENCE.fullmatch(value))


def _keys(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key in value:
            yield from (key,) if _PLAIN_WORD.fullmatch(key) else (key.lower(), action_name(key))
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _keys(item)


def _screened(
    policy: Policy, draft: Draft, fields: dict[str, Any], rule: KindRule, screen: Screen | None = None
) -> Draft:
    gate, screen = policy.gate, screen or Screen(policy.gate)
    is_bare = not (fields or draft.flags or draft.quarantine)
    if is_bare and not (screen.findings(draft.text) or (gate.quarantine and screen.suspicion(draft.text))):
        return draft
    watched, flags = gate.watched, set()

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {cleaned(key): cleaned(item) for key, item in value.items()}
        if isinstance(value, list):
            return [cleaned(item) for item in value]
        if type(value) not in (str, int):
            return value
        findings = screen.findings(str(value))
        if not findings:
            return value
        for finding in findings:
            handling = watched[finding.category]
            if handling == "refuse":
                raise refusal(policy, f"gate.{finding.category}", f"it holds a {finding.category} finding")
            flags.add(finding.category + (MASKED if handling == "mask" else ""))
        to_mask = [finding for finding in findings if watched[finding.category] == "mask"]
        return masked(str(value), to_mask) if to_mask else value

    text, fields = cleaned(draft.text), {name: cleaned(value) for name, value in fields.items()}
    reason = None
    if policy.gate.quarantine and not rule.text:  # a template's words are the policy's own
        reason = next(filter(None, map(screen.suspicion, (text, *strings_in(list(fields.values()))))), None)
    return replace(
        draft,
        text=text,
        fields=encoded_fields(fields) if flags else draft.fields,
        flags=" ".join(sorted(flags)),
        quarantine=reason or "",
    )
