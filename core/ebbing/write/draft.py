"""What a writer asks to have remembered, checked before anything is stored."""

from collections.abc import Mapping
from inspect import signature

from ebbing.decay.importance import estimate_importance
from ebbing.model import checks
from ebbing.model.decorators import frozen_by_typing
from ebbing.model.enums import Origin
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import NEVER, Moment, to_moment
from ebbing.model.records import Record
from ebbing.policy.rules import Gate


@frozen_by_typing
class Draft:
    text: str
    kind: str
    importance: float
    trusted: bool
    subjects: tuple[str, ...]
    request: str
    run: str
    derived_from: tuple[object, ...]
    pins: dict[str, str]
    fields: str
    expires: Moment
    supersedes: object = None
    guessed: bool = False  # the importance is not the writer's own, so it may order recall and never withholds
    key: bytes = b""  # of an adapter's entry, which is found by it; stored as the fingerprint
    flags: str = ""  # this and what follows are set by the write gate
    quarantine: str = ""
    screened_by: Gate | None = None

    @classmethod
    def of(cls, record: Record) -> "Draft":
        """A memory's present revision, as the start of the next."""
        latest = record.latest
        pins = {pin.name: pin.version for pin in latest.pins}
        tags = (record.subjects, record.request, record.run, ())
        said = (latest.text, record.kind, record.importance, bool(record.trusted), *tags, pins, latest.fields)
        return cls(*said, NEVER, guessed=bool(record.tally.guessed))

    @classmethod
    def of_item(cls, item: object) -> "Draft":
        """From a text, or from the keywords of `checked`."""
        if not isinstance(item, Mapping):
            return cls.checked(item)
        if not item.keys() <= _KEYWORDS:
            unknown = ", ".join(sorted(str(name)[:40] for name in item.keys() - _KEYWORDS))
            raise InvalidInputError(f"There is no keyword {unknown}, only {', '.join(sorted(_KEYWORDS))}.")
        return cls.checked(**item) if "text" in item else cls.checked(None, **item)

    @classmethod
    def checked(
        cls,
        text: object,
        *,
        importance: object = None,
        kind: object = "note",
        origin: object = Origin.UNTRUSTED,
        subjects: object = None,
        request: object = None,
        run: object = None,
        derived_from: object = None,
        pins: object = None,
        fields: object = None,
        expires: object = None,
        supersedes: object = None,
    ) -> "Draft":
        # A kind with a template is worded from its fields.
        text = "" if text is None and fields else checks.checked_text(text)
        return cls(
            text,
            "note" if kind == "note" else checks.checked_name(kind, "The kind"),
            estimate_importance(text) if importance is None else checks.checked_importance(importance),
            is_trusted(origin),
            () if subjects is None else _checked_subjects(subjects),
            "" if request is None else checks.optional_name(request, "The request"),
            "" if run is None else checks.optional_name(run, "The run"),
            () if derived_from is None else tuple(checks.checked_list(derived_from, "derived_from")),
            {} if pins is None else _checked_pins(pins),
            "" if fields is None else checks.encoded_fields(checks.checked_mapping(fields, "fields")),
            NEVER if expires is None else to_moment(expires, "expires"),
            supersedes,
            importance is None,
        )


_KEYWORDS = frozenset(signature(Draft.checked).parameters)


def _checked_subjects(subjects: object) -> tuple[str, ...]:
    return tuple(sorted({checks.checked_name(name, "A subject") for name in checks.checked_list(subjects, "subjects")}))


def _checked_pins(pins: object) -> dict[str, str]:
    return {
        checks.checked_name(name, "A pinned source's name"): checked_version(version)
        for name, version in checks.checked_mapping(pins, "pins").items()
    }


def checked_version(version: object) -> str:
    return checks.checked_name(str(version) if type(version) is int else version, "A source's version")


def is_trusted(origin: object) -> bool:
    if origin not in (Origin.TRUSTED, Origin.UNTRUSTED):
        raise InvalidInputError('The origin must be "trusted" or "untrusted".')
    return origin == Origin.TRUSTED
