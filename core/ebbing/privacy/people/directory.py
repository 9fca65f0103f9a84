"""The people that a store knows about, with their names, memories, requests and holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.identities import ChangeKind, Identities, IdentityChange, is_unique_to_one, key_of
from ebbing.erasure.selector import Selector, SelectorKind
from ebbing.model.display import memories_counted
from ebbing.model.holds import HoldOrder
from ebbing.model.ids import parse_id
from ebbing.model.names import key_size
from ebbing.model.progress import Progress
from ebbing.model.requests import Request
from ebbing.model.words import fold, words
from ebbing.privacy import holds, register
from ebbing.privacy.people.name_detection import NameSource, special_categories
from ebbing.privacy.people.name_index import NameIndex

SENSITIVITY_NOTE = (
    "Special categories (GDPR Articles 9 and 10) are spotted by a list of words, mostly English, in the memories that "
    "name the person. The words may be about someone else, and other wordings are missed."
)
_MOST_SUGGESTED = 8
_SOURCE_ORDER = list(NameSource)


class Suggestion(NamedTuple):
    name: str
    why: str


@dataclass
class KnownPerson:
    names: dict[str, list[NameSource]]  # the one to call them by comes first
    numbers: list[int] = field(default_factory=list)  # of their memories, newest first
    sensitivity: dict[str, int] = field(default_factory=dict)  # how many of those; special categories first
    requests: list[Request] = field(default_factory=list)
    orders: list[HoldOrder] = field(default_factory=list)  # that name them, or cover one of their memories
    changes: list[IdentityChange] = field(default_factory=list)
    suggestions: list[Suggestion] = field(default_factory=list)

    @property
    def name(self) -> str:
        return next(iter(self.names))

    @property
    def aliases(self) -> list[str]:
        return list(self.names)[1:]

    @property
    def selector(self) -> Selector:
        return Selector.of(subject=self.name, aliases=self.aliases)

    @property
    def sources(self) -> list[NameSource]:
        return sorted({source for sources in self.names.values() for source in sources}, key=_SOURCE_ORDER.index)

    @property
    def has_special_category(self) -> bool:
        return not self.sensitivity.keys().isdisjoint(special_categories())

    @property
    def privacy_notes(self) -> list[str]:
        """Their requests, holds and restrictions in a few words each."""
        return [
            *(f"{request.kind} request {request.reference}, {request.status}" for request in self.requests),
            *(f"{'hold' if order.is_hold else 'restriction'} {order.number}" for order in self.orders),
        ]

    @cached_property
    def folded_names(self) -> str:
        return fold("\n".join(self.names))


def find_people(engine: Engine, index: NameIndex, progress: Progress) -> list[KnownPerson]:
    """Update the index, and list those with an open request first, then those with most memories."""
    with engine.browse() as tx:
        known, requests, orders = Identities(tx), register.sorted_requests(tx), holds.orders_in_force(tx)
    declared = [
        *((name, NameSource.REQUEST) for request in requests for name in request.names),
        *((name, NameSource.ORDER) for order in orders for name in _names_of(order)),
        *((name, NameSource.OFFICER) for change in known.changes for name in change.names),
    ]
    index.update(engine, [name for name, _ in declared], progress)
    with engine.browse() as tx:
        builder = _PeopleBuilder(tx, index, known, declared)
        builder.add_records(requests, orders)
    builder.suggest([*(request.names for request in requests), *map(_names_of, orders)])
    return sorted(builder.people, key=_sort_key)


def _sort_key(person: KnownPerson) -> tuple[bool, int, bool, str]:
    has_open_request = any(request.is_open for request in person.requests)
    return not has_open_request, -len(person.numbers), not person.name.istitle(), person.folded_names


class _PeopleBuilder:
    """Groups the index's names into people."""

    def __init__(
        self, tx: ReadTransaction, index: NameIndex, known: Identities, declared: list[tuple[str, NameSource]]
    ) -> None:
        self._tx, self._index, self._known = tx, index, known
        self._sources: dict[str, set[NameSource]] = defaultdict(set)
        for key, source in {each for spotted in index.detected.values() for each in spotted}:
            self._sources[key].add(source)
        for name, source in declared:
            if source is not NameSource.OFFICER or key_of(name) not in self._sources:
                self._sources[key_of(name)].add(source)
        self._by_key: dict[str, KnownPerson] = {}
        self.people: list[KnownPerson] = []
        gained, lost = self._moved_to_namesakes()
        subjects = special_categories()
        for first in sorted(self._sources):
            if first in self._by_key:
                continue
            keys = sorted(known.groups[first], key=self._precedence) if first in known.groups else [first]
            numbers = self._numbers(keys).difference(*(lost.get(key, ()) for key in keys))
            numbers.update(*(gained.get(key, ()) for key in keys))
            counts = Counter(each for number in index.sensitive.keys() & numbers for each in index.sensitive[number])
            person = KnownPerson(
                {index.spellings[key]: sorted(self._sources[key], key=_SOURCE_ORDER.index) for key in keys},
                sorted(numbers, reverse=True),
                dict(sorted(counts.items(), key=lambda item: (item[0] not in subjects, -item[1], item[0]))),
            )
            self.people.append(person)
            self._by_key.update(dict.fromkeys(keys, person))

    def add_records(self, requests: list[Request], orders: list[HoldOrder]) -> None:
        for request in requests:
            for person in self._people_named(map(key_of, request.names)):
                person.requests.append(request)
        for change in self._known.changes:
            for person in self._people_named(map(key_of, (*change.names, change.other))):
                person.changes.append(change)
        for order in orders:
            covered = set(self._tx.tables.memories.numbers_of(map(parse_id, order.memory_ids)).values())
            named = (key for number in covered for key in self._index.named.get(number, ()))
            theirs = (person for person in self._people_named(named) if not covered.isdisjoint(person.numbers))
            targeted = self._people_named(map(key_of, _names_of(order)))
            for person in {id(each): each for each in (*targeted, *theirs)}.values():
                person.orders.append(order)

    def suggest(self, given_together: list[tuple[str, ...]]) -> None:
        """Suggest merges, but none that an officer has split."""
        apart = {
            frozenset((self._name(key_of(name)), self._name(key_of(change.other))))
            for change in self._known.changes
            if change.kind is not ChangeKind.MERGE
            for name in change.names
        }
        for first, second, why in self._merge_candidates(given_together):
            pair = self._people_named((first, second))
            if len(pair) == 2 and frozenset(person.name for person in pair) not in apart:
                for person, other in (pair, pair[::-1]):
                    suggested = [suggestion.name for suggestion in person.suggestions]
                    if other.name not in suggested and len(suggested) < _MOST_SUGGESTED:
                        person.suggestions.append(Suggestion(other.name, why))

    def _merge_candidates(self, given_together: list[tuple[str, ...]]) -> Iterator[tuple[str, str, str]]:
        for names in given_together:
            yield from ((key_of(names[0]), key_of(name), "given in one request or hold") for name in names[1:])
        by_words: dict[tuple[str, ...], str] = {}
        for key in sorted(self._sources, key=lambda key: (key_size(key) <= 0, key)):
            if len(parts := tuple(sorted(filter(str.isalpha, words(key.partition("@")[0]))))) > 1:
                if parts in by_words:
                    yield by_words[parts], key, "spelled with the same words"
                elif key_size(key) == len(parts):
                    by_words[parts] = key
        adjacent = Counter(pair for pairs in self._index.adjacent.values() for pair in pairs)
        for (name, contact), count in sorted(adjacent.items(), key=lambda item: (-item[1], item[0])):
            yield name, contact, f"side by side in {memories_counted(count)}"

    def _moved_to_namesakes(self) -> tuple[dict[str, set[int]], dict[str, set[int]]]:
        """The memories that each name gains and loses, by the rule of `known_as`."""
        gained, lost = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
        for change in self._known.namesakes:
            chosen = set(self._tx.tables.memories.numbers_of(change.memory_ids).values())
            identifiers = (key for key, name in self._known.names_of(change.other).items() if is_unique_to_one(name))
            theirs = self._numbers(self._known.names_of(change.names[0])) - self._numbers(identifiers)
            gained[key_of(change.names[0])] |= chosen
            lost[key_of(change.other)] |= chosen | theirs
        return gained, lost

    def _numbers(self, keys: Iterable[str]) -> set[int]:
        return set[int]().union(*(self._index.numbers.get(key, ()) for key in keys))

    def _precedence(self, key: str) -> tuple[bool, bool, int, str]:
        """A full name before a single word, and that before an address, a number or an id."""
        name = self._index.spellings[key]
        return is_unique_to_one(name), " " not in name, -len(self._index.numbers.get(key, ())), key

    def _name(self, key: str) -> str:
        return self._by_key[key].name if key in self._by_key else ""

    def _people_named(self, keys: Iterable[str]) -> list[KnownPerson]:
        return list({id(self._by_key[key]): self._by_key[key] for key in keys if key in self._by_key}.values())


def _names_of(order: HoldOrder) -> tuple[str, ...]:
    return order.names if order.by == SelectorKind.SUBJECT else ()
