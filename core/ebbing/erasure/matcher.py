"""Which memories a selector matches, and why: every status and revision, and whatever derives from them."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from functools import cached_property

from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.mention_certainty import Mention, ranked
from ebbing.erasure.name_variants import Clue
from ebbing.erasure.selector import Selector, SelectorKind
from ebbing.erasure.store_search import StoreSearch, passage_of
from ebbing.erasure.undecided import EarlierErasures, earlier_erasures, term_key, terms_hashed
from ebbing.model.enums import Link
from ebbing.model.ids import parse_id
from ebbing.model.moments import NEVER
from ebbing.model.records import Record
from ebbing.storage.swept_stubs import Stub


class MatchReason(StrEnum):
    TAGGED = "tagged with the subject"
    MENTIONS = "mentions the subject"
    REQUEST = "written for the request"
    RUN = "written in the run"
    SOURCE = "pinned to the source"
    SCOPE = "in the scope"
    CHOSEN = "chosen by id"
    POSSIBLE = "may be about the subject"
    DERIVED = "derived from one of these"
    RECALLED = "its run recalled one of these"


def why_matched(selector: Selector, record: Record) -> MatchReason | None:
    if not selector.covers(record.scope) or record.created > selector.written_by:
        return None
    if selector.by is SelectorKind.SOURCE:
        pinned = (pin.name for revision in record.revisions for pin in revision.pins)
        return MatchReason.SOURCE if any(map(selector.is_value, pinned)) else None
    if selector.by is not SelectorKind.SUBJECT:
        return _why_by_tags(selector, record)
    if not selector.is_certain(passage_of(record).whole, record.subjects):
        return None
    return _why_by_tags(selector, record) or MatchReason.MENTIONS


def _why_by_tags(selector: Selector, tags: Record | Stub) -> MatchReason | None:
    match selector.by:
        case SelectorKind.SUBJECT if any(map(selector.is_tag, tags.subjects)):
            return MatchReason.TAGGED
        case SelectorKind.REQUEST if selector.is_value(tags.request):
            return MatchReason.REQUEST
        case SelectorKind.RUN if selector.is_value(tags.run):
            return MatchReason.RUN
        case SelectorKind.SCOPE if tags.scope == selector.value:
            return MatchReason.SCOPE
    return None


class MemoryMatcher:
    """Finds a selector's memories by id, so that derivation can be followed through the stubs that sweeps leave."""

    def __init__(self, tx: ReadTransaction, selector: Selector, *, with_possible: bool = True) -> None:
        self._tx, self._selector, self._with_possible = tx, selector, with_possible
        self._stub_children = tx.tables.links.swept_children()
        self.possible: dict[int, Mention] = {}  # the likeliest first, decided or not; `taken_and_offered` fills it

    def _direct(self) -> dict[int, MatchReason]:
        selector, tables = self._selector, self._tx.tables
        if not selector.value:
            return {}
        if selector.by is SelectorKind.ID:
            return dict.fromkeys(self._chosen(), MatchReason.CHOSEN)
        found = {stub.id: why for stub in tables.stubs.every() if (why := self._why_stub(stub))}
        if selector.by is SelectorKind.SCOPE and selector.written_by >= self._tx.now:
            ids = tables.memories.ids_of(tables.memories.numbers_in(selector.value))
            return {ids[number]: MatchReason.SCOPE for number in sorted(ids)} | found
        if selector.by is SelectorKind.SUBJECT:
            return found | dict.fromkeys(sorted(self.earlier.held), MatchReason.CHOSEN) | self._certain()
        records = tables.memories.each(sorted(self._candidates()))
        found.update((record.id, why) for record in records if (why := why_matched(selector, record)))
        return found

    def _with_descendants(self, roots: dict[int, MatchReason], known: Collection[int] = ()) -> dict[int, MatchReason]:
        """To any depth. What derives only from a memory that the officer spares is not reached."""
        found, frontier = dict(roots), list(roots)
        while frontier := [id_ for id_ in frontier if id_ not in self._selector.choices.spared]:
            children = [
                *self._tx.tables.links.children_of_ids(frontier),
                *(child for id_ in frontier for child in self._stub_children.get(id_, ())),
            ]
            frontier = [id_ for id_ in dict.fromkeys(children) if id_ not in found and id_ not in known]
            found.update(dict.fromkeys(frontier, MatchReason.DERIVED))
        return found

    def _informed_by(self, found: Collection[int]) -> dict[int, MatchReason]:
        """What runs wrote after recalling these. It may or may not repeat them."""
        recalled = (id_ for id_ in found if id_ not in self._selector.choices.spared)
        written = self._tx.tables.links.children_of_ids(recalled, Link.RECALLED)
        return self._with_descendants({id_: MatchReason.RECALLED for id_ in written if id_ not in found}, found)

    def taken_and_offered(self) -> tuple[dict[int, MatchReason], dict[int, MatchReason]]:
        """What the selector and the officer's choices take, and what is offered besides."""
        selector, found = self._selector, self._with_descendants(self._direct())
        self.possible = {id_: mention for id_, mention in self._possible().items() if id_ not in found}
        taken = {id_: MatchReason.POSSIBLE for id_ in self.possible if self.takes(id_)}
        found |= self._with_descendants(taken, found)
        offered = self._informed_by(found)
        added = {id_: offered.get(id_, MatchReason.CHOSEN) for id_ in sorted(selector.choices.added)}
        more = {id_: why for id_, why in (offered if selector.with_offered else added).items() if id_ not in found}
        found |= self._with_descendants(more, found)
        return found, {id_: why for id_, why in offered.items() if id_ not in found and id_ not in self.possible}

    def takes(self, id_: int) -> bool | None:
        """Of a possible mention. What an earlier step of this erasure spared stays spared, unless it is named."""
        choices = self._selector.choices
        if id_ in self.earlier.judged and id_ not in choices.added and id_ not in choices.redacted:
            return False
        return choices.takes(id_)

    def hashes_of(self, entry: str) -> Collection[str]:
        """Of the terms for which an earlier step listed it."""
        return self._selector.terms.get(entry) or self.earlier.terms.get(entry, ())

    def terms_in(self, entry: str, texts: Iterable[str]) -> tuple[str, ...]:
        """What may stand for the person in an entry. A replay or a later step finds it again by its hash."""
        selector, found = self._selector, list[str]()
        hashes = self.hashes_of(entry)
        for text in dict.fromkeys(texts):
            found += self._search.terms_in(text) if selector.names and selector.written_by == NEVER else ()
            found += terms_hashed(self._tx, text, hashes) if hashes else ()
        return tuple({term_key(term): term for term in reversed(found)}.values())[::-1]

    @cached_property
    def earlier(self) -> EarlierErasures:
        selector, tx = self._selector, self._tx
        if not selector.names or selector.written_by != NEVER:
            return EarlierErasures()
        earlier = earlier_erasures(tx, selector.names, selector.person.whole)
        for ids in (earlier.undecided, earlier.judged, earlier.held) if selector.within else ():
            outside = {record.id for record in tx.records(ids) if not selector.covers(record.scope)}
            if outside and ids is not earlier.judged:  # they are still to be done, so this is no last step
                earlier.orders.clear()
            ids -= outside
        return earlier

    @cached_property
    def _search(self) -> StoreSearch:
        return StoreSearch(self._tx.tables, self._selector)

    def _certain(self) -> dict[int, MatchReason]:
        search, doubted = self._search, self.earlier.doubted
        return {
            id_: MatchReason.TAGGED if id_ in search.tagged else MatchReason.MENTIONS
            for id_ in search.certain
            if id_ not in doubted
        }

    def _possible(self) -> dict[int, Mention]:
        if not (self._selector.names and self._with_possible):
            return {}
        earlier = self.earlier
        left = {*earlier.undecided, *earlier.judged, *earlier.doubted.intersection(self._search.certain)}
        stored = sorted(self._tx.tables.memories.numbers_of(left).items(), key=lambda item: item[1])
        return ranked({id_: Mention(Clue.EARLIER) for id_, _ in stored} | self._search.possible())

    def _chosen(self) -> Iterable[int]:
        """An adapter's entry goes with the other values that its key has had."""
        selector, tables = self._selector, self._tx.tables
        for stub in tables.stubs.with_ids([parse_id(selector.value)]):
            if selector.covers(stub.scope):
                return [stub.id]
        record = self._tx.record(selector.value, selector.within)
        return tables.memories.ids_of(tables.entries.sharing_a_key(record)).values()

    def _why_stub(self, stub: Stub) -> MatchReason | None:
        selector = self._selector
        if not selector.covers(stub.scope) or selector.person.contradiction("", stub.subjects):
            return None
        mentioned = any(map(selector.is_mentioned_in, (*stub.subjects, stub.request, stub.run)))
        return _why_by_tags(selector, stub) or (MatchReason.MENTIONS if mentioned else None)

    def _candidates(self) -> Iterable[int]:
        selector, tables = self._selector, self._tx.tables
        if selector.by is SelectorKind.SCOPE:
            return tables.memories.numbers_in(selector.value)
        spellings = {selector.value, selector.value.strip()}
        return {number for value in spellings for number in tables.memories.with_property(selector.by, value)}
