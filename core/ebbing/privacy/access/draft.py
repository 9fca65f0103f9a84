"""An access report before it goes out: all that was found, what the officer chose, and the report that follows."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from ebbing.erasure.selector import Choices
from ebbing.model.display import counted, listed
from ebbing.model.errors import InvalidInputError, OutdatedError
from ebbing.model.ids import format_id
from ebbing.model.moments import Moment, moment_iso
from ebbing.model.names import REDACTED, Span
from ebbing.model.organisation import Organisation
from ebbing.model.records import canonical_json
from ebbing.model.words import fold, is_unspaced, strings_in, words

FORMAT, VERSION = "ebbing-access-report", 1
SOMEONE_ELSE, REMOVED = "[someone else]", "[removed]"
MASKING = f"Where you see {SOMEONE_ELSE} or {REMOVED}, we have taken words out. We have not added any."

_MARKERS = re.compile("|".join(map(re.escape, (SOMEONE_ELSE, REMOVED, REDACTED))))


class ItemPart(StrEnum):
    MEMORY = "memory"
    WORDING = "earlier wording"
    DETAIL = "detail"
    RECORD = "other record"


class WithheldReason(StrEnum):
    """Why an item is not in the report."""

    OTHERS = "other people"
    POSSIBLE = "possible"
    UNTICKED = "unticked"


_WITHHELD_TEXT = {
    WithheldReason.OTHERS: "would also reveal information about someone else",
    WithheldReason.POSSIBLE: "may be about someone else, and we could not confirm otherwise",
    WithheldReason.UNTICKED: "our staff decided to leave out; you can ask us why",
}


class Delivery(NamedTuple):
    kind: str  # "agent" or "export"
    name: str
    last: Moment


@dataclass(frozen=True)
class ReportItem:
    """What an officer can tick, untick or redact."""

    id: int
    part: ItemPart
    title: str  # a detail's name, or what kind of record it is
    text: str
    store: str  # for the officer only
    masks: tuple[Span, ...] = ()  # where it names other people
    shared: str = ""  # how it concerns someone else, for the officer only
    doubt: str = ""  # why it is only possibly theirs, likewise
    parent: int = 0  # the memory without which it cannot be shown
    basis: tuple[int, ...] = ()  # items whose content it may repeat; they come before it
    facts: Mapping[str, Any] = field(default_factory=dict)  # the rest of its entry in the report
    deliveries: tuple[Delivery, ...] = ()


@dataclass(frozen=True)
class DraftItem:
    id: str  # for `take`, `spare` and `redact`
    kind: str
    store: str
    text: str  # as it is stored
    shown: str  # as the requester would read it
    included: bool
    why: str  # it is or was withheld; empty if it is plainly theirs alone


@dataclass(frozen=True)
class AccessDraft:
    names: tuple[str, ...]
    made: Moment
    organisation: Organisation
    found: Mapping[int, ReportItem]
    reference: str = ""
    identity_checked: bool | None = None  # None without a request
    cautions: tuple[str, ...] = ()  # for the officer, such as what could not be searched
    choices: Choices = field(default_factory=Choices)
    struck: Mapping[int, tuple[Span, ...]] = field(default_factory=dict)  # in place of an item's masks

    def with_choices(self, choices: Choices) -> "AccessDraft":
        """With the officer's choices, checked: a mistyped id must not let out what it was meant to keep back."""
        named = {*choices.spared, *choices.added, *choices.redacted}
        for stray in (*choices.entries, *map(format_id, sorted(named - self.found.keys()))):
            raise InvalidInputError(f"{stray} is not an item of this draft. Nothing was saved.")
        kept = {id_: _struck_for(self.found[id_], wording) for id_, wording in choices.redacted.items() if wording}
        draft = replace(self, choices=choices, struck={**self.struck, **kept})
        for item in (self.found[id_] for id_ in (*choices.added, *choices.redacted)):
            if item.parent and item.parent in draft.withheld:
                raise InvalidInputError(
                    f"{format_id(item.id)} belongs to {format_id(item.parent)}, which is withheld. Take that too."
                )
        return draft

    def with_preview_choices(self, choices: Choices) -> "AccessDraft":
        """With the decisions of a search's preview. They say whose an item is, and release nobody else's data."""
        theirs = {*choices.added, *choices.redacted} & self.found.keys()
        added = frozenset(id_ for id_ in theirs if not self.found[id_].shared)
        return replace(
            self, choices=Choices(choices.spared.intersection(self.found), added, take_rest=choices.take_rest)
        )

    def with_choices_of(self, earlier: "AccessDraft") -> "AccessDraft":
        """With the decisions on an earlier draft. One that was decided and has changed since needs a new tick."""
        changed = {id_ for id_, item in self.found.items() if _differs(item, earlier.found.get(id_, item))}
        struck = {id_: spans for id_, spans in earlier.struck.items() if id_ in self.found and id_ not in changed}
        decided = changed & {*earlier.choices.added, *earlier.choices.redacted, *earlier.struck}
        waiting = {id_ for id_ in decided if self.found[id_].doubt or self.found[id_].shared}
        choices = earlier.choices.deciding(waiting, None).deciding(decided - waiting, False)
        return replace(self, choices=choices, struck=struck)

    def with_group_decided(self, id_: int, theirs: bool) -> "AccessDraft":
        """Decide the undecided mentions that have this one's reason. A shared one is never ticked with others."""
        alike = (item for item in self.found.values() if item.doubt == self.found[id_].doubt)
        ids = (item.id for item in alike if self.is_undecided(item.id) and not (theirs and item.shared))
        return replace(self, choices=self.choices.deciding(ids, theirs))

    def with_strike(self, id_: int, span: Span, *, struck: bool = True) -> "AccessDraft":
        """Strike out the words that the span touches, or bring them back."""
        item, now = self.found[id_], self.spans(id_)
        touched = [(start, end) for start, end in _tokens(item.text) if start < span[1] and span[0] < end]
        if not touched:
            return self
        first, last = touched[0][0], touched[-1][1]
        if struck:
            spans = [*now, (first, last)]
        else:
            sides = (side for start, end in now for side in ((start, min(end, first)), (max(start, last), end)))
            spans = [_trimmed(item.text, side) for side in sides if item.text[side[0] : side[1]].strip()]
        return replace(self, struck={**self.struck, id_: _joined(item.text, spans)})

    def spans(self, id_: int) -> tuple[Span, ...]:
        """What the requester does not get of its text."""
        item = self.found[id_]
        return self.struck[id_] if id_ in self.struck else _joined(item.text, item.masks)

    def text_of(self, id_: int) -> str:
        item, parts, position = self.found[id_], list[str](), 0
        masks = _joined(item.text, item.masks)
        for start, end in self.spans(id_):
            parts += (item.text[position:start], SOMEONE_ELSE if (start, end) in masks else REMOVED)
            position = end
        return "".join([*parts, item.text[position:]])

    @cached_property
    def withheld(self) -> dict[int, tuple[WithheldReason | None, str]]:
        """With the reason for the requester, if it counts as their data, and the one for the officer."""
        withheld: dict[int, tuple[WithheldReason | None, str]] = {}
        plain = set[int]()  # included, whole, and theirs alone
        for id_, item in self.found.items():
            basis = (item.parent, *item.basis) if item.parent else item.basis
            if item.parent in withheld:
                withheld[id_] = None, "belongs to a memory that is withheld"
            elif reason := self._reason(item, plain.issuperset(basis)):
                withheld[id_] = reason
            elif not item.shared and id_ not in self.struck:
                plain.add(id_)
        return withheld

    @property
    def undecided(self) -> int:
        """Possible mentions that are neither taken nor spared."""
        return sum(map(self.is_undecided, self.withheld))

    def is_undecided(self, id_: int) -> bool:
        return id_ in self.withheld and self.withheld[id_][0] is WithheldReason.POSSIBLE

    @property
    def holds_anything(self) -> bool:
        """Besides what was judged to be someone else's."""
        return any(id_ not in self.withheld or self.withheld[id_][0] for id_ in self.found)

    @property
    def items(self) -> list[DraftItem]:
        return list(map(self.item, self.found))

    def item(self, id_: int) -> DraftItem:
        item, included = self.found[id_], id_ not in self.withheld
        why = _concerns(item) if included else self.withheld[id_][1]
        kind = item.title if item.part is ItemPart.RECORD else str(item.part)
        return DraftItem(format_id(id_), kind, item.store, item.text, self.text_of(id_), included, why)

    @property
    def summary(self) -> str:
        if not self.found:
            return "Nothing was found under these names."
        held = f"{len(self.found) - len(self.withheld):,} of {counted(len(self.found), 'item')} in the report."
        return f"{held} {counted(self.undecided, 'possible mention')} undecided." if self.undecided else held

    @property
    def warnings(self) -> list[str]:
        """For the officer, before saving."""
        warnings = list(self.cautions)
        if missing := self.organisation.missing:
            warnings.append(
                f"The report lacks your organisation's {listed(missing)}, which the requester must be told."
            )
        if self.identity_checked is False:
            warnings.append("The requester's identity has not been checked, so the report is marked “Do not send”.")
        return warnings

    @cached_property
    def code(self) -> str:
        """It changes whenever what the requester would read does."""
        report: dict[str, Any] = self.report() | {"made_at": None}
        for entry in report["recipients"]:
            entry["last"] = entry["last"][:10]
        return hashlib.sha256(canonical_json(report).encode()).hexdigest()[:16]

    def require_previewed(self, code: str | None) -> None:
        if code is not None and code != self.code:
            raise OutdatedError(
                "The report would differ from the draft that you read. Nothing was saved; read it again."
            )

    def report(self) -> dict[str, Any]:
        """As JSON values. Only what is included reaches it."""
        included = [item for id_, item in self.found.items() if id_ not in self.withheld]
        memories = {item.id: self.entry(item.id) for item in included if item.part is ItemPart.MEMORY}
        records, told = [], dict[tuple[str, str], list[Moment]]()
        for item in included:
            if item.part is ItemPart.WORDING:
                memories[item.parent]["earlier_wordings"].append(self.entry(item.id))
            elif item.part is ItemPart.DETAIL:
                memories[item.parent]["fields"] |= self.entry(item.id)
            elif item.part is ItemPart.RECORD:
                records.append(self.entry(item.id))
            for delivery in item.deliveries:
                told.setdefault(delivery[:2], []).append(delivery.last)
        counts = Counter(reason for reason, _ in self.withheld.values())
        return {
            "format": FORMAT,
            "version": VERSION,
            "reference": self.reference or None,
            "made_at": moment_iso(self.made),
            "names": list(self.names),
            "identity_checked": self.identity_checked,
            "organisation": {detail: text or None for detail, text in asdict(self.organisation).items()},
            "masking": MASKING,
            "memories": list(memories.values()),
            "other_records": records,
            "recipients": [
                {"kind": kind, "name": name, "memories": len(times), "last": moment_iso(max(times))}
                for (kind, name), times in sorted(told.items())
            ],
            "withheld": [
                {"reason": str(reason), "count": counts[reason], "why": why}
                for reason, why in _WITHHELD_TEXT.items()
                if counts[reason]
            ],
        }

    def entry(self, id_: int) -> dict[str, Any]:
        """Its part of the report, if it is included. Words struck from its text go from its labels too."""
        item, text = self.found[id_], self.text_of(id_)
        gone = set(words(item.text)) - set(words(_MARKERS.sub(" ", text))) if text != item.text else set()

        def label(said: Any) -> Any:
            return REMOVED if said and gone and not gone.isdisjoint(words(said)) else said

        if item.part is ItemPart.DETAIL:
            return {item.title: item.facts["value"] if text == item.text else text}
        if item.part is ItemPart.WORDING:
            return {**item.facts, "text": text}
        if item.part is ItemPart.RECORD:
            document = item.facts.get("document")
            return {"kind": f"{item.title} {label(document)}" if document else item.title, "text": text}
        source, fields = item.facts["source"], item.facts["fields"]
        parents = (parent for parent in source["derived_from"] if parent in self.found and parent not in self.withheld)
        return {
            "id": format_id(id_),
            "text": text,
            **item.facts,
            "fields": {name: value for name, value in fields.items() if all(s in text for s in strings_in(value))},
            "earlier_wordings": [],
            "scope": label(item.facts["scope"]),
            "source": {
                **source,
                "request": label(source["request"]),
                "documents": list(map(label, source["documents"])),
                "derived_from": list(map(format_id, parents)),
            },
            "recipients": [delivery.name for delivery in item.deliveries],
        }

    def _reason(self, item: ReportItem, has_plain_basis: bool) -> tuple[WithheldReason | None, str] | None:
        choices = self.choices
        if item.id in choices.added or item.id in choices.redacted:
            return None
        if item.doubt and choices.takes(item.id) is False:
            return None, "judged to be someone else's"
        if item.id in choices.spared:
            return (WithheldReason.OTHERS, _concerns(item)) if item.shared else (WithheldReason.UNTICKED, "unticked")
        if item.doubt and not choices.take_rest:
            return WithheldReason.POSSIBLE, _concerns(item)
        if item.shared:
            return WithheldReason.OTHERS, _concerns(item)
        if has_plain_basis:
            return None
        is_own = all(
            id_ in self.found and not self.found[id_].shared for id_ in filter(None, (item.parent, *item.basis))
        )
        why = "may repeat something that is withheld, redacted or someone else's"
        is_doubted = any(self.found[id_].doubt for id_ in item.basis if id_ in self.found)
        return WithheldReason.UNTICKED if is_own and not is_doubted else WithheldReason.OTHERS, why


def _differs(item: ReportItem, other: ReportItem) -> bool:
    return (item.text, item.masks, item.shared) != (other.text, other.masks, other.shared)


def _concerns(item: ReportItem) -> str:
    return "; ".join(filter(None, (item.doubt, item.shared)))


def _tokens(text: str) -> list[Span]:
    """Words, symbols, and each character of a script without spaces."""
    spans: list[Span] = []
    joins = False
    for place, character in enumerate(text):
        category = unicodedata.category(character)[0]
        is_letter = category in "LN" and not is_unspaced(character)
        if spans and spans[-1][1] == place and (category == "M" or (is_letter and joins)):
            spans[-1] = spans[-1][0], place + 1
        elif category in "LNS":
            spans.append((place, place + 1))
            joins = is_letter
    return spans


def _struck_for(item: ReportItem, wording: str) -> tuple[Span, ...]:
    """What must go from the text to leave these words."""
    said = _MARKERS.sub(" ", wording)
    wanted = [fold(said[start:end]) for start, end in reversed(_tokens(said))]
    spans: list[Span] = []
    is_striking = False
    for start, end in _tokens(item.text):
        if is_kept := bool(wanted) and wanted[-1] == fold(item.text[start:end]):
            wanted.pop()
        else:
            spans.append((spans.pop()[0] if is_striking else start, end))
        is_striking = not is_kept
    if wanted:
        raise InvalidInputError(
            f"A redaction can only strike words out, but the wording for {format_id(item.id)} adds or moves some."
        )
    return tuple(spans)


def _joined(text: str, spans: Iterable[Span]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and not text[joined[-1][1] : start].strip(" "):
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return tuple(joined)


def _trimmed(text: str, span: Span) -> Span:
    part = text[span[0] : span[1]]
    return span[0] + len(part) - len(part.lstrip()), span[0] + len(part.rstrip())
