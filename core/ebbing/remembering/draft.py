"""What a writer asks to have remembered, checked before anything is stored."""

from dataclasses import dataclass

from ebbing.decay.importance import estimate_importance
from ebbing.model import checks
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import NEVER, Moment, to_moment
from ebbing.model.records import Record
from ebbing.model.terms import Origin
from ebbing.policy.rules import Gate


@dataclass(frozen=True, slots=True)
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
        return cls(latest.text, record.kind, record.importance, bool(record.trusted), *tags, pins, latest.fields, NEVER)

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
        kind = checks.checked_name(kind, "The kind")
        field_values = checks.checked_mapping(fields, "fields")
        names = {checks.checked_name(name, "A subject") for name in checks.checked_list(subjects, "subjects")}
        return cls(
            text=text,
            kind=kind,
            importance=estimate_importance(text) if importance is None else checks.checked_importance(importance),
            trusted=is_trusted(origin),
            subjects=tuple(sorted(names)),
            request=checks.optional_name(request, "The request"),
            run=checks.optional_name(run, "The run"),
            derived_from=tuple(checks.checked_list(derived_from, "derived_from")),
            pins={
                checks.checked_name(name, "A pinned source's name"): checked_version(version)
                for name, version in checks.checked_mapping(pins, "pins").items()
            },
            fields=checks.encoded_fields(field_values),
            expires=NEVER if expires is None else to_moment(expires, "expires"),
            supersedes=supersedes,
        )


def checked_version(version: object) -> str:
    return checks.checked_name(str(version) if type(version) is int else version, "A source's version")


def is_trusted(origin: object) -> bool:
    if origin not in (Origin.TRUSTED, Origin.UNTRUSTED):
        raise InvalidInputError('The origin must be "trusted" or "untrusted".')
    return origin == Origin.TRUSTED
