"""Recording which version of a source is current."""

from collections.abc import Sequence
from dataclasses import replace

from ebbing.engine.engine import Engine
from ebbing.engine.integrity import source_faults
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.enums import Action
from ebbing.model.errors import TamperedError
from ebbing.model.records import Source, SourceVersion
from ebbing.policy.rules import Policy
from ebbing.signing.digests import new_salt, source_digest
from ebbing.write.gate import check_names, masked_link, masked_text

Listed = tuple[str, str, str, str]  # a name, a version, a text and a link


def source_number(tx: WriteTransaction, scope: str, name: str) -> int:
    """A source is noted the first time anything names it."""
    number = tx.tables.sources.find(tx.label(scope), name)
    if number is None:
        number = tx.tables.sources.next_number()
        source = Source(number, scope, name, new_salt(), ())
        tx.tables.sources.save(source, tx.label(scope))
        tx.log(Action.SOURCE_CHANGED, source=number, digest=source_digest(source))
    return number


def current_version(tx: WriteTransaction, scope: str, name: str) -> str | None:
    label = tx.tables.labels.find(scope)
    number = label and tx.tables.sources.find(label, name)
    return tx.tables.sources.load([number])[number].version_at(None) if number else None


def set_versions(engine: Engine, scope: str, listed: Sequence[Listed]) -> list[str]:
    """All or none. Returns the names that changed. Long texts are screened before the write lock is taken."""
    with engine.read() as read_tx:
        policy = read_tx.policy
    admitted = [screened_source(policy, *source) for source in listed]
    with engine.write() as write_tx:
        if write_tx.policy is not policy:
            admitted = [screened_source(write_tx.policy, *source) for source in listed]
        return [source[0] for source in admitted if _set_version(write_tx, scope, *source)]


def screened_source(policy: Policy, name: str, version: str, text: str, link: str) -> Listed:
    check_names(policy, [("a source's name", name), (f"the version of the source {name[:80]!r}", version)])
    return name, version, masked_text(policy, text) if policy.store_source_text else "", masked_link(policy, link)


def _set_version(tx: WriteTransaction, scope: str, name: str, version: str, text: str, link: str) -> bool:
    """False if the store already had that."""
    number = source_number(tx, scope, name)
    source = tx.tables.sources.load([number])[number]
    if fault := source_faults(tx, {number: source}).get(number):
        raise TamperedError(f"The source {name!r} {fault}.")
    if source.versions:
        current = source.versions[-1]
        if version == current.version and text in ("", current.text) and link in ("", current.link):
            return False
    entry = SourceVersion(tx.now, version, text, link)
    tx.tables.sources.add_version(number, entry)
    updated = replace(source, versions=(*source.versions, entry))
    tx.log(Action.SOURCE_CHANGED, source=number, digest=source_digest(updated))
    return True
