"""Which decay model each memory follows, and the recorded events that it follows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ebbing.decay.base import ModelSettings
from ebbing.decay.history import MOVES_STRENGTH, bounded_importance
from ebbing.decay.models import ModelState
from ebbing.decay.status import MemoryStates
from ebbing.decay.timeline import Timeline
from ebbing.engine.integrity import is_genuine
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.columns import CHANGE, Bools, Columns, Ints, Table
from ebbing.model.enums import BEGINNING, PERSON_ONLY, Action
from ebbing.model.moments import Moment
from ebbing.model.records import Record
from ebbing.policy.rules import KindRule, Policy


def model_of(policy: Policy, kind: str) -> ModelSettings:
    name = policy.rule(kind).decay
    if name == "ttl":
        return ModelSettings(name, days=policy.decay.ttl.days, refresh_on_read=policy.decay.ttl.refresh_on_read)
    return ModelSettings(name, getattr(policy.decay, name).threshold)


def models_among(policy: Policy, kinds: Ints, names: Mapping[int, str]) -> dict[ModelSettings, Bools]:
    models = {number: model_of(policy, names.get(number, "")) for number in np.unique(kinds).tolist()}
    return {model: np.isin(kinds, [n for n in models if models[n] == model]) for model in set(models.values())}


def timeline_of(columns: Columns, policy: Policy) -> Timeline:
    kinds = np.ascontiguousarray(columns.memories["kind"])
    rules = {number: policy.rule(text) for number, text in columns.labels.items()}
    runs_needed = np.full(len(kinds), PERSON_ONLY, np.uint16)
    for number in rules.keys() & np.unique(kinds).tolist():
        runs_needed[kinds == number] = rules[number].runs_needed
    models = models_among(policy, kinds, columns.labels) if policy.needs_history else {}
    return Timeline(columns, _fading(kinds, rules), runs_needed, policy.decay.ebbinghaus.threshold, models)


def signed_histories(tx: ReadTransaction, records: Sequence[Record]) -> tuple[tuple[ModelState, ...], set[int]]:
    """What models other than ebbinghaus follow, and the numbers of the records whose events were tampered with."""
    policy = tx.policy
    places = {r.number: place for place, r in enumerate(records) if policy.rule(r.kind).needs_history}
    if not places:
        return (), set()
    importance = bounded_importance([record.importance for record in records])
    genuine, tampered, counts = [], set(), Counter[tuple[int, int]]()
    for event in tx.tables.events.about(places, (*MOVES_STRENGTH, Action.WRITTEN)):
        if tx.keys and not is_genuine(tx, event):
            tampered.add(event.memory)
            continue
        if event.action in BEGINNING:
            importance[places[event.memory]] = event.value
        counts[event.memory, event.action] += 1
        genuine.append((event.memory, event.at, event.action, event.marks, event.value))
    tampered.update(number for number, place in places.items() if _lacks_events(records[place], counts))

    changes = np.array(genuine, CHANGE)
    rows = np.array([places[number] for number in changes["memory"].tolist()], np.int64)
    created, models = np.array([r.created for r in records]), [model_of(policy, r.kind) for r in records]
    followed = (
        ModelState.of(model, np.array([own == model for own in models]), created, importance, changes, rows)
        for model in {models[place] for place in places.values()}
    )
    return tuple(followed), tampered


def unverified_states(
    tx: ReadTransaction, numbers: Iterable[int], at: Moment | None = None, *, thorough: bool = False
) -> tuple[Ints, MemoryStates]:
    """The numbers that exist, and their states by unverified rows. Use it to rule memories out, never in.

    In the present, unless `thorough`, it leaves out decisions and sources, so a status is active, faded or expired.
    """
    tables, policy = tx.tables, tx.policy
    if at is not None or thorough:
        timeline = timeline_of(tables.arrays.some(numbers), policy)
        return timeline.numbers, timeline.standing(tx.now if at is None else at, present=at is None)
    rows = tables.arrays.present(numbers)
    rules = {number: policy.rule(kind) for number, kind in tables.labels.texts(set(rows["kind"].tolist())).items()}
    followed: tuple[ModelState, ...] = ()
    places = np.flatnonzero(np.isin(rows["kind"], [number for number, rule in rules.items() if rule.needs_history]))
    if len(places):
        timeline = timeline_of(tables.arrays.some(rows["number"][places].tolist()), policy)
        followed = tuple(part._replace(rows=places[part.rows]) for part in timeline.followed)
    return rows["number"], MemoryStates(
        at=tx.now,
        importance=bounded_importance(rows["importance"]),
        touched=rows["touched"],
        expires=rows["expires"],
        fading=_fading(rows["kind"], rules),
        marks=rows["marks"],
        threshold=policy.decay.ebbinghaus.threshold,
        followed=followed,
    )


def _fading(kinds: Ints, rules: Mapping[int, KindRule]) -> Table:
    fading = np.zeros(len(kinds), np.uint8)
    for number, rule in rules.items():
        if rule.fading:
            fading[kinds == number] = rule.fading
    return fading


def _lacks_events(record: Record, counts: Counter[tuple[int, int]]) -> bool:
    """The signed row says how many there must be, unless it came with a past from another store."""
    number = record.number
    return not counts[number, Action.IMPORTED] and (
        not counts[number, Action.WRITTEN]
        or counts[number, Action.RECALLED] < record.recalls
        or counts[number, Action.CONTRADICTED] < len(record.tally.rivals)
    )
