"""Recording which version of a source is current."""

from dataclasses import replace

from ebbing.engine.integrity import source_faults
from ebbing.engine.transaction import Writing
from ebbing.model.errors import TamperedError
from ebbing.model.records import Source, SourceVersion
from ebbing.model.terms import Action
from ebbing.storage import labels, sources
from ebbing.storage.queries import next_number
from ebbing.trust.digests import new_salt, source_digest


def source_number(writing: Writing, scope: str, name: str) -> int:
    """A source is noted the first time anything names it."""
    number = sources.find(writing.connection, writing.label(scope), name)
    if number is None:
        number = next_number(writing.connection, "sources")
        source = Source(number, scope, name, new_salt(), ())
        sources.save(writing.connection, source, writing.label(scope))
        writing.log(Action.SOURCE_CHANGED, source=number, digest=source_digest(source))
    return number


def current_version(writing: Writing, scope: str, name: str) -> str | None:
    label = labels.find(writing.connection, scope)
    number = label and sources.find(writing.connection, label, name)
    return sources.load(writing.connection, [number])[number].version_at(None) if number else None


def set_version(writing: Writing, scope: str, name: str, version: str, text: str, link: str) -> bool:
    """False if the store already had that."""
    text = text if writing.policy.store_source_text else ""
    number = source_number(writing, scope, name)
    source = sources.load(writing.connection, [number])[number]
    if fault := source_faults(writing, {number: source}).get(number):
        raise TamperedError(f"The source {name!r} {fault}.")
    if source.versions:
        current = source.versions[-1]
        if version == current.version and text in ("", current.text) and link in ("", current.link):
            return False
    entry = SourceVersion(writing.now, version, text, link)
    sources.add_version(writing.connection, number, entry)
    updated = replace(source, versions=(*source.versions, entry))
    writing.log(Action.SOURCE_CHANGED, source=number, digest=source_digest(updated))
    return True
