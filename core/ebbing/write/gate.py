"""The write gate: the policy's verdict on a draft. A refusal names the rule and quotes none of the text."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ebbing.engine.engine import Engine
from ebbing.model.checks import MAX_TEXT_BYTES, checked_text
from ebbing.model.enums import MASKED, Tier
from ebbing.model.errors import PolicyError
from ebbing.model.records import canonical_json, stored_object
from ebbing.model.words import strings_in
from ebbing.policy.rules import ANY_SOURCE, Gate, KindRule, Policy, fill_template
from ebbing.policy.screening import Category, Finding, find_sensitive, masked, suspicion
from ebbing.write.draft import Draft
from ebbing.write.forbidden_fields import forbidden_values

_SCREENED_UNDER_LOCK_UP_TO = 2_000
_NEVER_IN_A_NAME = (Category.SECRET, Category.CARD)
_MARKER = f"[{Category.SECRET}]"
_REFERENCE = re.compile(r"[\w.:/#+-]{1,80}")

_BrokenRules = Iterator[tuple[str, str]]  # each one's name, and what is wrong


class Writer(NamedTuple):
    role: str
    name: str


class Screener:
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
    check_tags(policy, draft)
    rule = policy.kinds[draft.kind]
    if rule.text:
        version = next((draft.pins[name] for name in rule.required_sources(fields) if name in draft.pins), "")
        draft = replace(draft, text=fill_template(rule.text, {**fields, "version": version}))
    checked_text(draft.text)
    return draft if draft.screened_by is policy.gate else _screened(policy, draft, fields, rule, None)


def screened_ahead(engine: Engine, draft: Draft) -> Draft:
    """Screening a long text can take seconds, which must not be spent holding the write lock."""
    if len(draft.text) + len(draft.fields) <= _SCREENED_UNDER_LOCK_UP_TO:
        return draft
    with engine.read() as tx:
        policy = tx.policy
    return screened(policy, draft)


def screened(policy: Policy, draft: Draft, screen: Screener | None = None) -> Draft:
    """`admit` then has only the rules left to check, unless the policy has changed meanwhile."""
    rule = policy.rule(draft.kind)
    if rule.text or _is_too_large(policy, draft):  # `admit` has yet to word it, or will refuse it
        return draft
    fields = stored_object(draft.fields)
    if _names_refused(policy, rule, fields):  # masking would hide from `admit` what it must refuse
        return draft
    return replace(_screened(policy, draft, fields, rule, screen), screened_by=policy.gate)


def masked_text(policy: Policy, text: str) -> str:
    """For a source's text or a reviewer's reason. What the policy refuses is masked, so that the act counts."""
    watched = policy.gate.watched
    findings = find_sensitive(text, [category for category in watched if watched[category] != "flag"]) if text else []
    return masked(text, [found for found in findings if not found.doubtful or watched[found.category] == "refuse"])


def masked_link(policy: Policy, link: str) -> str:
    return masked(link, _credentials_in(policy, link))


def check_names(policy: Policy, names: Iterable[tuple[str, str]]) -> None:
    """Takes what each name is, and the name. Things are found by these, so masking one would lose them."""
    for what, name in names:
        for found in _credentials_in(policy, name):
            problem = f"{what} holds a {found.category}, and masking it would change what it names. Use another"
            raise refusal(policy, f"gate.{found.category}", problem)


def check_tags(policy: Policy, draft: Draft) -> None:
    if draft.subjects or draft.request or draft.run or draft.pins:
        tags = [("its request", draft.request), ("its run", draft.run)]
        tags += [("a subject", subject) for subject in draft.subjects]
        check_names(policy, tags + [("a pin", part) for pin in draft.pins.items() for part in pin])


def _credentials_in(policy: Policy, name: str) -> list[Finding]:
    sought = [category for category in _NEVER_IN_A_NAME if policy.gate.watched.get(category, "flag") != "flag"]
    return [found for found in find_sensitive(name, sought) if not found.doubtful] if name else []


def refusal(policy: Policy, rule_name: str, problem: str) -> PolicyError:
    return PolicyError(f"The {policy.name} policy refuses this write by its rule {rule_name}: {problem}.")


def _broken_rules(policy: Policy, draft: Draft, fields: dict[str, Any], writer: Writer) -> _BrokenRules:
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
    # An adapter's value may hold a picture, and has a larger limit of its own unless a person set a smaller one.
    is_roomy = bool(draft.key) and limit == MAX_TEXT_BYTES
    return len(draft.text.encode()) > limit or (not is_roomy and len(draft.fields.encode()) > limit)


def field_names_refused(rule: KindRule, fields: dict[str, Any]) -> list[str]:
    return [name for name in fields if name not in rule.fields]


def _broken_field_rules(policy: Policy, rule: KindRule, where: str, fields: dict[str, Any]) -> _BrokenRules:
    for name in _names_refused(policy, rule, fields):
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


def _free_text(policy: Policy, rule: KindRule, where: str, draft: Draft, fields: dict[str, Any]) -> _BrokenRules:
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


def _is_transcript(rule: KindRule, fields: dict[str, Any]) -> bool:
    """A framework's record of a conversation. Refusing an item would end the run, so its values are masked."""
    return rule.tier is Tier.WORKING and isinstance(fields.get("tool"), dict)


def _names_refused(policy: Policy, rule: KindRule, fields: dict[str, Any]) -> list[str]:
    if not policy.never_store or _is_transcript(rule, fields):
        return []
    return sorted({name for name, _ in forbidden_values(fields, policy.never_store)})


def _screened(policy: Policy, draft: Draft, fields: dict[str, Any], rule: KindRule, screen: Screener | None) -> Draft:
    gate, screen = policy.gate, screen or Screener(policy.gate)
    is_bare = not (fields or draft.flags or draft.quarantine)
    if is_bare and not (screen.findings(draft.text) or (gate.quarantine and screen.suspicion(draft.text))):
        return draft
    masking, encoded = _Masking(policy, screen), draft.fields
    if _is_transcript(rule, fields) and masking.mask_forbidden(fields):
        encoded = canonical_json(fields)
    encoded, text = masking.cleaned(encoded), masking.cleaned(draft.text)
    if masking.hidden:
        fields = masking.without_copies(stored_object(encoded))
        encoded = canonical_json(fields) if fields else ""
        text = masking.cleaned(masking.without_listed(draft.text, fields))
    reason = None
    if gate.quarantine and not rule.text:  # a template's words are the policy's own
        reason = next(filter(None, map(screen.suspicion, (text, *strings_in(list(fields.values()))))), None)
    return replace(draft, text=text, fields=encoded, flags=" ".join(sorted(masking.flags)), quarantine=reason or "")


class _Masking:
    """One draft's. A value that only its key gives away must also go where an adapter repeats it without that key."""

    def __init__(self, policy: Policy, screen: Screener) -> None:
        self._policy = policy
        self._screen = screen
        self.flags: set[str] = set()
        self.hidden: dict[str, str] = {}  # the marker of each value

    def cleaned(self, text: str) -> str:
        to_mask = []
        for found in self._screen.findings(text) if text else ():
            handling = self._policy.gate.watched[found.category]
            if handling == "refuse":
                raise refusal(self._policy, f"gate.{found.category}", f"it holds a {found.category} finding")
            if handling == "mask" and not found.doubtful:
                to_mask.append(found)
                self._note(text[found.start : found.end], found.category)
            else:
                self.flags.add(found.category)
        return masked(text, to_mask) if to_mask else text

    def mask_forbidden(self, fields: dict[str, Any]) -> bool:
        places = [place for _, place in forbidden_values(fields, self._policy.never_store)]
        for holder, step in places:
            value = holder[step]
            self._note(str(value), Category.SECRET)
            holder[step] = _MARKER if isinstance(value, str) else type(value)()
        return bool(places)

    def without_copies(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Only what JSON may spell with escapes is ever copied. A user may well be called as their password is."""

        def cleaned(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: cleaned(item) for key, item in value.items()}
            if isinstance(value, list):
                return [cleaned(item) for item in value]
            is_copy = isinstance(value, str) and value in self.hidden and json.dumps(value)[1:-1] != value
            return self.hidden[value] if is_copy else value

        return {name: cleaned(value) for name, value in fields.items()}

    def without_listed(self, text: str, fields: dict[str, Any]) -> str:
        """An adapter's text may list the fields, as `name: value` on each line."""
        kept = set(strings_in(fields))
        gone = {
            line: marker for value, marker in self.hidden.items() if value not in kept for line in value.split("\n")
        }

        def cleaned(line: str) -> str:
            name, sign, value = line.partition(": ")
            if line and line in gone:
                return gone[line]
            return name + sign + gone[value] if value and value in gone else line

        return "\n".join(map(cleaned, text.split("\n")))

    def _note(self, value: str, category: Category) -> None:
        self.flags.add(category + MASKED)
        self.hidden[value] = f"[{category}]"
        with contextlib.suppress(ValueError):
            for _ in range(3):  # it may have been found in JSON, or in JSON inside that
                value = json.loads(f'"{value}"')
                self.hidden[value] = f"[{category}]"
