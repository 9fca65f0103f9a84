"""Which names are one person's, as officers have decided. Each merge or split is a signed record."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from ebbing.engine.signed_records import IDENTITY, save_signed_record, signed_bodies
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.erasure.selector import Selector, SelectorKind
from ebbing.model.display import listed, memories_counted
from ebbing.model.enums import Action
from ebbing.model.moments import NEVER
from ebbing.model.names import Name, name_of
from ebbing.model.records import Record
from ebbing.model.words import field_strings, surrounding_strings


class ChangeKind(StrEnum):
    MERGE = "merge"
    SPLIT = "split"  # `names` are not those of `other`
    NAMESAKE = "namesake"  # `names` are those of someone else who is also called `other`


@dataclass(frozen=True)
class IdentityChange:
    kind: ChangeKind
    names: tuple[str, ...]
    other: str = ""
    memory_ids: tuple[int, ...] = ()  # the namesake's, besides those that have one of `names`
    number: int = 0

    @property
    def title(self) -> str:
        return f"{'Merge' if self.kind is ChangeKind.MERGE else 'Split'} {self.number}"

    @property
    def summary(self) -> str:
        names = listed(list(self.names))
        if self.kind is ChangeKind.MERGE:
            return f"{names} are one person"
        if self.kind is ChangeKind.SPLIT:
            return f"{self.other} is not {names}"
        chosen = f", with {memories_counted(len(self.memory_ids))} chosen" if self.memory_ids else ""
        return f"another {self.other or 'person'} goes by {names}{chosen}"


def key_of(name: str) -> str:
    return name_of(name).key


def is_unique_to_one(name: str) -> bool:
    """An address, a phone number or an id, which two people do not share as they may a name."""
    return type(name_of(name)) is not Name


class Identities:
    def __init__(self, tx: ReadTransaction) -> None:
        self.changes = [
            IdentityChange(
                ChangeKind(body["kind"]), tuple(body["names"]), body["other"], tuple(body["memory_ids"]), number
            )
            for number, body in signed_bodies(tx, IDENTITY).items()
            if body
        ]
        self.groups: dict[str, dict[str, str]] = {}  # for each name's key, all of that person's names by key
        for change in self.changes:
            names = {key_of(name): name for name in change.names}
            for key in list(names):
                if change.kind is ChangeKind.MERGE:
                    names |= self.groups.get(key, {})
                else:
                    self.groups.get(key, {}).pop(key, None)
            self.groups.update(dict.fromkeys(names, names))

    def names_of(self, name: str) -> dict[str, str]:
        return self.groups.get(key_of(name)) or {key_of(name): name}

    @property
    def namesakes(self) -> list[IdentityChange]:
        """Those that no later merge has joined again."""
        splits = (change for change in self.changes if change.kind is ChangeKind.NAMESAKE)
        return [change for change in splits if key_of(change.other) not in self.names_of(change.names[0])]


def save_change(tx: WriteTransaction, reviewer: str, change: IdentityChange, action: Action) -> IdentityChange:
    """One without names is kept as an empty record, since its number is signed for."""
    body = {"kind": change.kind, "names": change.names, "other": change.other, "memory_ids": change.memory_ids}
    number = save_signed_record(tx, action, IDENTITY, body if change.names else {}, reviewer, change.number)
    return replace(change, number=number)


def with_identities(tx: ReadTransaction, selector: Selector) -> Selector:
    """With the person's merged names as aliases, and a namesake's memories spared. The officer's choices come first."""
    if selector.by is not SelectorKind.SUBJECT or selector.written_by != NEVER or not (known := Identities(tx)).changes:
        return selector
    given = {name.key: name.given for name in selector.names}
    own = [change for change in known.namesakes if given.keys() & known.names_of(change.names[0]).keys()]
    # Whoever asks with a namesake's address does not get the other person's names through the name that they share.
    shared = {key_of(change.other) for change in own}
    names = {key: name for each in given.keys() - shared for key, name in sorted(known.groups.get(each, {}).items())}
    aliases = (*selector.aliases, *sorted(name for key, name in names.items() if key not in given))
    selector, choices = replace(selector, aliases=aliases), selector.choices

    taken = {record.id for change in own for record in _records(tx, selector, change.memory_ids)}
    # An address or a number of their own shows that a memory is about both.
    telling = [name for name in selector.names if is_unique_to_one(name.given)]
    spared = set[int]()
    for change in known.namesakes:
        if change not in own and change.other and key_of(change.other) in (given | names):
            theirs = list(map(name_of, known.names_of(change.names[0]).values()))
            numbers = {number for name in theirs for number in tx.tables.text_index.name_candidates(name)}
            spared.update(
                record.id
                for record in _records(tx, selector, change.memory_ids, numbers)
                if _has(record, [name_of(change.other)])
                and (record.id in change.memory_ids or (_has(record, theirs) and not _has(record, telling)))
            )
    decided = {*choices.spared, *choices.added, *choices.redacted}
    choices = replace(choices, spared=choices.spared | (spared - decided), added=choices.added | (taken - decided))
    return replace(selector, choices=choices)


def changes_naming(tx: ReadTransaction, selector: Selector) -> list[IdentityChange]:
    changes = Identities(tx).changes if selector.names else ()
    return [change for change in changes if any(map(selector.is_theirs, (*change.names, change.other)))]


def erase_names(tx: WriteTransaction, reviewer: str, selector: Selector) -> list[str]:
    """Takes the person out of every merge and split, and returns the names that went."""
    gone: list[str] = []
    for change in changes_naming(tx, selector):
        names = tuple(name for name in change.names if not selector.is_theirs(name))
        other = "" if selector.is_theirs(change.other) else change.other
        needed = {ChangeKind.MERGE: len(names) > 1, ChangeKind.SPLIT: other, ChangeKind.NAMESAKE: True}[change.kind]
        gone += filter(selector.is_theirs, (*change.names, change.other))
        left = replace(change, names=names if needed else (), other=other)
        save_change(tx, reviewer, left, Action.IDENTITY_WITHDRAWN)
    return gone


def _records(tx: ReadTransaction, selector: Selector, ids: Iterable[int], numbers: Iterable[int] = ()) -> list[Record]:
    wanted = sorted({*numbers, *tx.tables.memories.numbers_of(ids).values()})
    return [record for record in tx.tables.memories.each(wanted) if selector.covers(record.scope)]


def _has(record: Record, names: list[Name]) -> bool:
    strings = [record.latest.text, *field_strings(record.latest.fields), *surrounding_strings(record)]
    return any(any(map(name.is_tag, record.subjects)) or any(map(name.is_in, strings)) for name in names)
