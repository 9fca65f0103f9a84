"""Recording which version of a source is current."""

from collections.abc import Sequence
from dataclasses import replace

from ebbing.engine.engine import Engine
from ebbing.engine.integrity import source_faults
from ebbing.engine.transaction import Writing
from ebbing.model.errors import TamperedError
from ebbing.model.records import Source, SourceVersion
from ebbing.model.terms import Action
from ebbing.policy.rules import Policy
from ebbing.remembering.gate import check_names, masked_link, masked_text
from ebbing.storage import labels, sources
from ebbing.storage.queries import next_number
from ebbing.trust.digests import new_salt, source_digest

Listed = tuple[str, str, str, str]  # a name, a version, a text and a link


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


def set_versions(engine: Engine, scope: str, listed: Sequence[Listed]) -> list[str]:
    """All or none. Returns the names that changed. Long texts are screened before the write lock is taken."""
    with engine.read() as reading:
        policy = reading.policy
    admitted = [screened_source(policy, *source) for source in listed]
    with engine.write() as writing:
        if writing.policy is not policy:
            admitted = [screened_source(writing.policy, *source) for source in listed]
        return [source[0] for source in admitted if _set_version(writing, scope, *source)]


def screened_source(policy: Policy, name: str, version: str, text: str, link: str) -> Listed:
    check_names(policy, [("a source's name", name), (f"the version of the source {name[:80]!r}", version)])
    return name, version, masked_text(policy, text) if policy.store_source_text else "", masked_link(policy, link)


def _set_version(writing: Writing, scope: str, name: str, version: str, text: str, link: str) -> bool:
    """False if the store already had that."""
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
