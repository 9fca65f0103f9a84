"""What an officer sees before acting: the plan for each store, and what to watch out for."""

from dataclasses import dataclass, replace
from pathlib import Path

from ebbing.compliance.answering import other_stores
from ebbing.compliance.shown_entries import ShownEntry, shown_entries
from ebbing.engine.engine import Engine
from ebbing.erasure.people import Company, cautions_for, company_of
from ebbing.erasure.planning import Plan, plan_erasure
from ebbing.erasure.recipients import recipients
from ebbing.erasure.selector import Selector
from ebbing.model.display import memories_counted
from ebbing.model.requests import Request


@dataclass(frozen=True)
class Preview:
    path: Path
    store_id: str
    plan: Plan
    company: Company
    cautions: list[str]
    notify: list[str]
    entries: list[ShownEntry]

    @property
    def shared_warning(self) -> str:
        shared = len(self.plan.reasons.keys() & self.company.others.keys())
        return f"Someone else is also named in {memories_counted(shared)} that would be erased whole." if shared else ""


def preview_of(engine: Engine, selector: Selector, answering: Request | None = None) -> Preview:
    with engine.browse() as reading:
        plan = plan_erasure(reading, selector)
        cautions = cautions_for(reading, plan, answering.reference if answering else "")
        told = list(map(str, recipients(reading, plan.touched | {number: plan.ids[number] for number in plan.held})))
        return Preview(
            engine.path, engine.store_id, plan, company_of(reading, plan), cautions, told, shown_entries(reading, plan)
        )


def previews_for(engine: Engine, selector: Selector, request: Request | None) -> list[Preview]:
    """This store's first, then those of the other stores that the request covers."""
    if request is None:
        return [preview_of(engine, selector)]
    with other_stores(engine, request) as others:
        return [preview_of(each, replace(selector, home=engine.store_id), request) for each in (engine, *others)]
