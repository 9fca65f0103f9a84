"""The people that a store knows about: listing them, merging names into one person and splitting them again."""

import threading
from collections.abc import Iterable
from dataclasses import replace

from ebbing.erasure.identities import ChangeKind, Identities, IdentityChange, key_of, save_change
from ebbing.erasure.selector import MOST_ALIASES, checked_names
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.display import one_line
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.model.progress import Progress, no_progress
from ebbing.model.words import fold
from ebbing.privacy.people.directory import SENSITIVITY_NOTE, KnownPerson, find_people
from ebbing.privacy.people.name_index import NameIndex
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["SENSITIVITY_NOTE", "IdentityChange", "KnownPerson"]


class PeopleDirectory:
    """It reads the whole store once, and after that only what changed. Safe to call from several threads."""

    def __init__(self) -> None:
        self._index, self._lock = NameIndex(), threading.Lock()

    def people(self, store: OpenStore, progress: Progress = no_progress) -> list[KnownPerson]:
        """Those with an open request come first, and then those with most memories."""
        with self._lock:
            return find_people(engine_of(store), self._index, progress)


def filter_people(people: list[KnownPerson], typed: str) -> list[KnownPerson]:
    """Those who have each typed word somewhere in their names."""
    sought = fold(typed).split()
    return [person for person in people if all(word in person.folded_names for word in sought)] if sought else people


def merge_names(store: OpenStore, reviewer: str, names: Iterable[str]) -> IdentityChange:
    """Sign that these names are one person's. Each brings along those that were merged with it before."""
    given = checked_names(names)
    with engine_of(store).write() as tx:
        known = Identities(tx)
        joined = {key: each for name in given for key, each in known.names_of(name).items()}
        if len(joined) < 2:
            raise InvalidInputError("Give at least two different names to merge.")
        if joined.keys() == known.names_of(given[0]).keys():
            raise InvalidInputError("Those names are one person already.")
        if len(joined) > MOST_ALIASES:
            raise InvalidInputError(f"That would give one person {len(joined)} names; the limit is {MOST_ALIASES}.")
        return save_change(tx, reviewer, IdentityChange(ChangeKind.MERGE, tuple(joined.values())), Action.PEOPLE_MERGED)


def split_names(
    store: OpenStore,
    reviewer: str,
    person: str,
    names: Iterable[str],
    *,
    namesake: bool = False,
    memory_ids: Iterable[str] = (),
) -> IdentityChange:
    """Sign that `names` are someone else's. A namesake also takes the memories that have one, and those given."""
    person, given = checked_name(person, "The person's name").strip(), checked_names(names)
    ids = checked_list(memory_ids, "memory_ids")
    if not given or key_of(person) in map(key_of, given):
        raise InvalidInputError(
            "Give something that tells the other person apart: an address, a phone number, an id, or a label such as "
            f"“{one_line(person, 60)} (Leeds)”."
        )
    with engine_of(store).write() as tx:
        chosen = tuple(sorted({tx.record(id_, None).id for id_ in ids}))
        change = IdentityChange(ChangeKind.NAMESAKE if namesake or chosen else ChangeKind.SPLIT, given, person, chosen)
        return save_change(tx, reviewer, change, Action.PEOPLE_SPLIT)


def undo_identity_change(store: OpenStore, reviewer: str, number: int) -> IdentityChange:
    """Take back a merge or a split, and return it as it was."""
    with engine_of(store).write() as tx:
        known = Identities(tx)
        change = next((change for change in known.changes if change.number == number), None)
        if change is None:
            raise InvalidInputError(f"No merge or split with the number {str(number)[:20]} is in force.")
        keys = set(map(key_of, change.names))
        later_merges = (each for each in known.changes if each.number > number and each.kind is ChangeKind.MERGE)
        for later in later_merges if change.kind is ChangeKind.MERGE else ():
            if len(keys & set(map(key_of, later.names))) > 1:
                raise InvalidInputError(
                    f"Merge {later.number} builds on this one. Take that back first, or split the name off."
                )
        save_change(tx, reviewer, replace(change, names=()), Action.IDENTITY_WITHDRAWN)
        return change
