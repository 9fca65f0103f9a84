"""Which memories name whom. It is kept in memory only, follows new writes, and starts afresh after an erasure."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.identities import key_of
from ebbing.model.enums import MASKED
from ebbing.model.names import key_size, keys_in, name_of
from ebbing.model.progress import Progress
from ebbing.model.records import Head
from ebbing.model.words import field_strings, words
from ebbing.privacy.people.name_detection import GATE_FINDINGS, DetectedName, NameSource, detect_people
from ebbing.storage.batches import batches

Pair = tuple[str, str]

_MOST_PATCHED = 20_000
_MOST_WORDS = 6  # a longer tag is counted as a tag only
_MOST_APART = 40  # characters between a name and an address


class NameIndex:
    """Names are given by key, and memories by number. One thread at a time may use it."""

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self.spellings: dict[str, str] = {}
        self.numbers: dict[str, set[int]] = defaultdict(set)  # of the memories that have each name
        self.detected: dict[int, tuple[tuple[str, NameSource], ...]] = {}
        self.named: dict[int, tuple[str, ...]] = {}  # also in lower case, or where nothing marks it as a name
        self.sensitive: dict[int, tuple[str, ...]] = {}
        self.adjacent: dict[int, tuple[Pair, ...]] = {}  # a name, and an address or a number
        self._keys: dict[str, str] = {}
        self._tuples: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        self._head: Head | None = None

    def update(self, engine: Engine, declared: Iterable[str], progress: Progress) -> None:
        """`declared` are names that the register, a hold or an officer gave, which are looked for too."""
        with engine.browse() as tx:
            tables, seen, head = tx.tables, self._head, tx.tables.events.head()
            continues = seen and tables.events.contains(seen)
            changed = tables.events.memories_changed_after(seen.seq, _MOST_PATCHED) if seen and continues else None
            numbers: Sequence[int] = array("q", tables.memories.numbers_in(None) if changed is None else changed)
        if changed is None:
            self._clear()
        self._head, known = None, len(self.spellings)  # so that work that is stopped midway is not built on
        for tx, batch in _batches(engine, numbers, "Looking for people", progress):
            self._detect_names(tx, batch)
        spotted = list(self.spellings.values())[known:]
        given = {name for name in declared if key_of(name) not in self.spellings}
        for name in sorted(given):
            self._add_name(name)
        if changed is not None:  # earlier memories may have a name that has only now become known
            recount = set(numbers)
            with engine.browse() as tx:
                for name in spotted:
                    recount.update(tx.tables.text_index.with_all_words(words(name, query=True)).tolist())
                for name in given:
                    recount.update(tx.tables.text_index.name_candidates(name_of(name)))
            numbers = sorted(recount)
        sizes = {size for size in map(key_size, self.spellings) if size <= _MOST_WORDS} if numbers else set()
        for tx, batch in _batches(engine, numbers, "Counting their memories", progress):
            self._count_mentions(tx, batch, sizes)
        self._head = head

    def _add_name(self, name: str) -> str:
        if name not in self._keys:
            self._keys[name] = key = key_of(name)
            self.spellings.setdefault(key, name.strip())
        return self._keys[name]

    def _shared(self, values: Iterable[Any]) -> tuple[Any, ...]:
        """Many memories name the same people, and a tuple for each would slow the garbage collector."""
        made = tuple(values)
        return self._tuples.setdefault(made, made)

    def _detect_names(self, tx: ReadTransaction, batch: list[int]) -> None:
        spotted, sensitive = defaultdict(set), defaultdict(set)
        adjacent: dict[int, set[Pair]] = defaultdict(set)
        tagged = defaultdict(list)
        for number, tag in tx.tables.mentions.subjects_of(batch):
            spotted[number].add((self._add_name(tag), NameSource.TAG))
            tagged[number].append(tag)
        for number, text, flags in _texts(tx, batch):
            found, subjects = detect_people(text)
            if found:
                spotted[number].update((self._add_name(each.name), each.source) for each in found)
                if pairs := [(self._add_name(a), self._add_name(b)) for a, b in _pairs(found, tagged.get(number, []))]:
                    adjacent[number].update(pairs)
            if flags:
                subjects.update(filter(None, (GATE_FINDINGS.get(flag.removesuffix(MASKED)) for flag in flags.split())))
            if subjects:
                sensitive[number].update(subjects)
        for number in batch:
            for table in (self.detected, self.sensitive, self.adjacent):
                table.pop(number, None)
        self.detected.update((number, self._shared(each)) for number, each in spotted.items())
        self.sensitive.update((number, self._shared(each)) for number, each in sensitive.items())
        self.adjacent.update((number, self._shared(each)) for number, each in adjacent.items())

    def _count_mentions(self, tx: ReadTransaction, batch: list[int], sizes: set[int]) -> None:
        named = {number: {key for key, _ in self.detected.get(number, ())} for number in batch}
        for number, text, _ in _texts(tx, batch) if sizes else ():
            named[number].update(self.spellings.keys() & keys_in(text, sizes))
        for number, keys in named.items():
            for key in self.named.pop(number, ()):
                self.numbers[key].discard(number)
            for key in keys:
                self.numbers[key].add(number)
            if keys:
                self.named[number] = self._shared(keys)


def _batches(
    engine: Engine, numbers: Sequence[int], step: str, progress: Progress
) -> Iterator[tuple[ReadTransaction, list[int]]]:
    """Each has a view of its own, so that a long scan never holds up an erasure."""
    done = 0
    for some in batches(numbers):
        progress(step, done, len(numbers))
        done += len(some)
        with engine.browse() as tx:
            yield from ((tx, batch) for batch in tx.tables.memories.number_batches(some))


def _texts(tx: ReadTransaction, batch: list[int]) -> Iterator[tuple[int, str, str]]:
    for number, text, fields, flags in tx.tables.mentions.wordings(batch):
        yield number, "\n".join([text, *field_strings(fields)]) if fields else text, flags


def _pairs(found: list[DetectedName], tags: list[str]) -> Iterator[Pair]:
    """Each address or number with the name just before it, or with the tag of a memory that names nobody else."""
    owner = tags[0] if len(tags) == 1 and all(each.source is not NameSource.TEXT for each in found) else ""
    end = found[0].start
    for each in found:
        if each.source is NameSource.TEXT:
            owner = each.name
        elif each.start - end > _MOST_APART:
            owner = ""
        elif owner:
            yield owner, each.name
        end = each.end
    if len(tags) == 1 and len(found) == 1 and found[0].source is NameSource.TEXT and not tags[0].istitle():
        yield found[0].name, tags[0]  # the tag is an address or a user id
