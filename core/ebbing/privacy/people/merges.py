"""Merging names into one person, splitting them again, and taking either back."""

from collections.abc import Iterable
from dataclasses import replace

from ebbing.engine.engine import Engine
from ebbing.erasure.identities import ChangeKind, Identities, IdentityChange, key_of, save_change
from ebbing.erasure.selector import MOST_ALIASES, checked_names
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.display import one_line
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError


def merge(engine: Engine, reviewer: str, names: Iterable[str]) -> IdentityChange:
    """A name brings along those that were merged with it before."""
    given = checked_names(names)
    with engine.write() as tx:
        known = Identities(tx)
        joined = {key: each for name in given for key, each in known.names_of(name).items()}
        if len(joined) < 2:
            raise InvalidInputError("Give at least two different names to merge.")
        if joined.keys() == known.names_of(given[0]).keys():
            raise InvalidInputError("Those names are one person already.")
        if len(joined) > MOST_ALIASES:
            raise InvalidInputError(f"That would give one person {len(joined)} names; the limit is {MOST_ALIASES}.")
        return save_change(tx, reviewer, IdentityChange(ChangeKind.MERGE, tuple(joined.values())), Action.PEOPLE_MERGED)


def split(
    engine: Engine,
    reviewer: str,
    person: str,
    names: Iterable[str],
    *,
    namesake: bool = False,
    memory_ids: Iterable[str] = (),
) -> IdentityChange:
    """`names` are someone else's. A namesake also takes the memories that have one of them, and those given."""
    person, given = checked_name(person, "The person's name").strip(), checked_names(names)
    ids = checked_list(memory_ids, "memory_ids")
    if not given or key_of(person) in map(key_of, given):
        raise InvalidInputError(
            "Give something that tells the other person apart: an address, a phone number, an id, or a label such as "
            f"“{one_line(person, 60)} (Leeds)”."
        )
    with engine.write() as tx:
        chosen = tuple(sorted({tx.record(id_, None).id for id_ in ids}))
        change = IdentityChange(ChangeKind.NAMESAKE if namesake or chosen else ChangeKind.SPLIT, given, person, chosen)
        return save_change(tx, reviewer, change, Action.PEOPLE_SPLIT)


def take_back(engine: Engine, reviewer: str, number: int) -> IdentityChange:
    """Returns the merge or the split as it was."""
    with engine.write() as tx:
        known = Identities(tx)
        change = next((change for change in known.changes if change.number == number), None)
        if change is None:
            raise InvalidInputError(f"No merge or split with the number {str(number)[:20]} is in force.")
        keys = set(map(key_of, change.names))
        for later in known.changes if change.kind is ChangeKind.MERGE else ():
            if (
                later.number > number
                and later.kind is ChangeKind.MERGE
                and len(keys & set(map(key_of, later.names))) > 1
            ):
                raise InvalidInputError(
                    f"Merge {later.number} builds on this one. Take that back first, or split the name off."
                )
        save_change(tx, reviewer, replace(change, names=()), Action.IDENTITY_WITHDRAWN)
        return change
