"""A selector as the ledger holds it, and turning that back into one for a store that still has what it erased."""

from collections.abc import Iterable, Iterator

from ebbing.engine.hold_coverage import hold_targets
from ebbing.engine.signed_records import stored_requests
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.selector import Choices, Selector, SelectorKind
from ebbing.erasure.store_search import source_strings, strings_of
from ebbing.model.names import BareName, Name, key_size
from ebbing.model.person import is_bare_name
from ebbing.signing.ledger import Entry, Ledger


def hashed_names(ledger: Ledger, names: list[Name]) -> Entry:
    """By these an import or a replay finds the person. The bare ones are only a first name or a surname."""
    return {
        "names": sorted({ledger.keyed("name", name.key) for name in names}),
        "name_sizes": sorted({key_size(name.key) for name in names}),
        "bare": sorted(ledger.keyed("name", name.key) for name in names if isinstance(name, BareName)),
    }


def names_still_stored(tx: ReadTransaction, ledger: Ledger, entries: list[Entry], numbers: list[int]) -> dict[str, str]:
    """The ledger has only hashes, but a store that still mentions someone gives the spelling. By hash."""
    erased, found = ledger.erased(entries), dict[str, str]()
    for text in _texts(tx, numbers) if erased.names else ():
        found.update(erased.names_in(text, bare=True))
        if len(found) == len(erased.names):
            break
    return found


def selector_for(
    tx: ReadTransaction, ledger: Ledger, entry: Entry, names: dict[str, str], ids: Iterable[int]
) -> Selector:
    mentioned = entry.get("mentions", {})
    left = {*mentioned.get("undecided", ()), *mentioned.get("judged", ())}.difference(entry["ids"])
    choices = Choices(
        spared=frozenset({*entry["spared"], *left}), added=frozenset(ids), entries=entry.get("entries", {})
    )
    wanted = {entry["tag"], entry["within"]} - {""}
    stored = tx.tables.mentions.tags() if wanted else ()
    tags = {hashed: tag for tag in stored if (hashed := ledger.keyed("tag", tag.strip())) in wanted}
    value, *aliases = _spellings(entry, names) or [tags.get(entry["tag"], "")]
    if entry["within"] and entry["within"] not in tags:
        value, aliases = "", []
    by, within, terms = SelectorKind(entry["by"]), tags.get(entry["within"]), mentioned.get("terms", {})
    return Selector(by, value, within, aliases=tuple(aliases), choices=choices, written_by=entry["at"], terms=terms)


def _spellings(entry: Entry, names: dict[str, str]) -> list[str]:
    """A first name that was only an alias stays one, even where the store has none of the other names."""
    found = {hashed: names[hashed] for hashed in entry["names"] if hashed in names}
    bare = entry.get("bare")
    if bare is None:  # an older ledger does not say
        bare = [hashed for hashed, name in found.items() if is_bare_name(name)] if len(entry["names"]) > 1 else []
    whole = [name for hashed, name in found.items() if hashed not in bare]
    return [*whole, *(name.title() for hashed, name in found.items() if hashed in bare)] if whole else []


def _texts(tx: ReadTransaction, numbers: list[int]) -> Iterator[str]:
    tables = tx.tables
    yield from (note.reason for note in tables.decisions.notes().values())
    yield from (name for target in hold_targets(tx).values() for name in target.names)
    yield from (text for _, text, _, _ in tables.labels.rows())
    yield from (text for request in stored_requests(tx) for text in (*request.names, *request.texts))
    for source in tables.sources.each(tables.sources.numbers()):
        yield from (source.name, *source_strings(source))
    yield from (text for row in tables.side_tables.every() for text in row.strings)
    yield from (text for stub in tables.stubs.every() for text in stub.subjects)
    yield from (text for record in tables.memories.each(numbers) for text in strings_of(record))
