"""Previewing, carrying out and finishing an erasure in an Ebbing store."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from ebbing.engine.engine import Engine
from ebbing.engine.ledger_sync import number_of
from ebbing.engine.signed_records import stored_requests
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure import pipeline
from ebbing.erasure.known_copies import recipients
from ebbing.erasure.matcher import MatchReason
from ebbing.erasure.other_people import OtherPeople, other_people_in
from ebbing.erasure.pipeline import CANCELLABLE
from ebbing.erasure.plan import ErasurePlan, check_choices
from ebbing.erasure.planner import plan_erasure
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.redaction import check_wording
from ebbing.erasure.selector import Choices, Selector, SelectorKind
from ebbing.erasure.side_records import Fate, SideRecordKind
from ebbing.erasure.undecided import open_entries, undecided_memories
from ebbing.keys.keyless_erasure import CAUTION, check_erasable, keyless_engine
from ebbing.model.display import memories_counted
from ebbing.model.ids import format_id
from ebbing.model.memory import Memory
from ebbing.model.moments import to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.model.requests import Request
from ebbing.privacy.entry_previews import EntryPreview, preview_entries
from ebbing.service.memories import iter_memories
from ebbing.service.stores import OpenStore, engine_of, open_store

__all__ = [
    "CANCELLABLE",
    "CAUTION",
    "Choices",
    "EntryPreview",
    "ErasurePlan",
    "Fate",
    "MatchReason",
    "Selector",
    "SelectorKind",
    "SideRecordKind",
    "check_choices",
    "check_wording",
]


@dataclass(frozen=True)
class ErasurePreview:
    """What a search found in one store, and what to know before acting on it."""

    path: Path
    store_id: str
    plan: ErasurePlan
    other_people: OtherPeople
    cautions: list[str]  # where the name would stay
    notify: list[str]  # who has been given the memories
    entries: list[EntryPreview]

    @property
    def shared_warning(self) -> str:
        shared = len(self.plan.erased.keys() & self.other_people.others.keys())
        return f"Someone else is also named in {memories_counted(shared)} that would be erased whole." if shared else ""


@dataclass(frozen=True)
class UndecidedErasure:
    """An erasure that stays incomplete until its possible mentions are decided."""

    number: int
    count: int  # of undecided memories
    texts: dict[str, str]  # of the first of them, by id
    entries: list[str]  # the ids of undecided sources, notes and log entries


def preview_erasure(store: OpenStore, selector: Selector, request: Request | None = None) -> list[ErasurePreview]:
    """Search this store and then, with a request, the other Ebbing stores that it covers."""
    engine = engine_of(store)
    if request is None:
        return [_preview(engine, selector, "")]
    from ebbing.privacy.request_stores import other_stores  # it loads the readers of other products

    selector = replace(selector, home=engine.store_id)
    with other_stores(engine, request) as others:
        return [_preview(each, selector, request.reference) for each in (engine, *others)]


def previewed_memories(
    store: OpenStore, preview: ErasurePreview, numbers: Sequence[int]
) -> Iterator[tuple[int, Memory]]:
    """Read a preview's memories by number, from whichever of the request's stores it is about."""
    is_here = preview.store_id == store.store_id
    with nullcontext(store) if is_here else open_store(preview.path, clock=lambda: to_datetime(store.now())) as opened:
        yield from iter_memories(opened, numbers)


def check_keyless(store: OpenStore, selector: Selector | None) -> None:
    """Raise unless the store can be erased from without its keys."""
    check_erasable(engine_of(store), selector)


def erase(
    store: OpenStore,
    reviewer: str,
    selector: Selector,
    reference: str | None = None,
    progress: Progress = no_progress,
    *,
    previewed: ErasurePlan | None = None,
    keys_lost: bool = False,
) -> Receipt:
    """Erase permanently. With `previewed`, it refuses to take a memory that the preview did not show."""
    with keyless_engine(engine_of(store), selector) if keys_lost else nullcontext(engine_of(store)) as engine:
        return pipeline.erase(engine, reviewer, selector, previewed=previewed, reference=reference, progress=progress)


def finish_erasures(
    store: OpenStore, reviewer: str, choices: Choices, progress: Progress = no_progress, *, keys_lost: bool = False
) -> list[Receipt]:
    """Decide possible mentions that erasures left, then finish those that a crash, a reader or a hold stopped."""
    with keyless_engine(engine_of(store), None) if keys_lost else nullcontext(engine_of(store)) as engine:
        decided = pipeline.decide_mentions(engine, reviewer, choices, progress)
        return decided + pipeline.finish_erasures(engine, reviewer, progress)


def undecided_erasures(store: OpenStore, most: int) -> list[UndecidedErasure]:
    """List the erasures that wait for decisions, each with the text of up to `most` memories."""
    found = []
    with engine_of(store).browse() as tx:
        for order, ids in undecided_memories(tx).items():
            texts = {format_id(record.id): record.latest.text for record in tx.records(ids[:most])}
            found.append(UndecidedErasure(number_of(order), len(ids), texts, open_entries(order)))
    return found


def _preview(engine: Engine, selector: Selector, reference: str) -> ErasurePreview:
    with engine.browse() as tx:
        plan = plan_erasure(tx, selector)
        others, cautions = other_people_in(tx, plan), _cautions(tx, plan, reference)
        notify = list(map(str, recipients(tx, plan.touched | {number: plan.ids[number] for number in plan.held})))
        return ErasurePreview(engine.path, engine.store_id, plan, others, cautions, notify, preview_entries(tx, plan))


def _cautions(tx: ReadTransaction, plan: ErasurePlan, answering: str) -> list[str]:
    """Where the name would stay, and what to do about it."""
    cautions = [
        f"A scope or an agent is called {name}. While other memories bear that name, the erasure is partial."
        for name in tx.tables.labels.texts(plan.named_labels).values()
    ]
    kept = (r for r in stored_requests(tx) if r.number in plan.requests_kept and r.reference != answering)
    return cautions + [
        f"The {r.kind} request {r.reference} is open, and keeps the name until it is answered." for r in kept
    ]
