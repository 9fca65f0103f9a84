"""Privacy requests that cover other products' stores as well as Ebbing's."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ebbing.engine.engine import Engine, store_path
from ebbing.engine.signed_records import save_request
from ebbing.erasure.plan import ErasurePlan, check_choices, plan_erasure
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Choices, Selector
from ebbing.external.erasure import pipeline
from ebbing.external.erasure.plan import ExternalPlan
from ebbing.external.location import Location, is_url, locate, short_name
from ebbing.external.own_store import is_ebbing_store
from ebbing.external.source import ExternalSource
from ebbing.external.store import ExternalStore
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError, OutdatedError
from ebbing.model.progress import Progress, no_progress
from ebbing.model.requests import Request, RequestKind, Resolution
from ebbing.privacy import register, responses
from ebbing.queries.memory_list import memories_numbered


class RequestMatch(NamedTuple):
    """A memory that an officer must look at to answer a request."""

    id: int | None  # None for a row that goes with the others, and cannot be chosen
    store: str
    text: str
    why: str
    is_certain: bool


def sort_locations(locations: Iterable[Location]) -> dict[str, list[str]]:
    """As the `stores` and `products` of a request. A server's password is not kept."""
    found: dict[str, list[str]] = {"stores": [], "products": []}
    for location in (each if is_url(each) else store_path(each) for each in locations):
        if is_ebbing_store(location):
            found["stores"].append(str(location))
        else:
            source = product_source(str(location))
            found["products"].append(source.location if is_url(location) else str(location))
    return found


def findings_in(engines: Iterable[Engine], selector: Selector) -> list[RequestMatch]:
    found = []
    for engine in engines:
        with engine.browse() as tx:
            plan = plan_erasure(tx, selector)
            listed = memories_numbered(tx, [number for number in plan.ids if number not in plan.offered])
        found += [
            RequestMatch(id_, engine.path.name, listed[number].text, plan.reason(number), number not in plan.possible)
            for number, id_ in plan.ids.items()
            if number in listed
        ]
    return found


def product_plans(request: Request, selector: Selector, progress: Progress = no_progress) -> dict[str, ExternalPlan]:
    """By location."""
    aim = _in_product(selector)
    return {place: pipeline.preview(product_source(place), aim, progress=progress) for place in request.products}


def product_findings(plans: Mapping[str, ExternalPlan]) -> list[RequestMatch]:
    found = []
    for place, plan in plans.items():
        name = Path(place).name
        found += [RequestMatch(f.id, name, f.text or f.where, f"{f.what}: {f.why}", f.certain) for f in plan.matches]
        listed = {f.where for f in plan.matches}
        rest = (trace for trace in plan.other_rows if trace.row.where not in listed)
        found += [RequestMatch(None, name, row.text or row.where, f"{row.what}: {why}", True) for row, why in rest]
    return found


def findings_in_product(place: str, selector: Selector, *, to_erase: bool) -> list[RequestMatch]:
    """A store that cannot be erased in place, such as an export, can still be searched."""
    source, aim = product_source(place), _in_product(selector)
    if to_erase or pipeline.why_not(source) is None:
        return product_findings({place: pipeline.preview(source, aim)})
    with closing(ExternalStore(source)) as external:
        return findings_in([external.engine], aim)


def require_shown(plans: Mapping[str, ExternalPlan], shown: Collection[RequestMatch]) -> None:
    """The officer cannot have decided about a row that was written after they looked."""
    seen = {found.id for found in shown}
    if any(found.id not in seen for plan in plans.values() for found in plan.matches):
        raise OutdatedError("The store has changed since it was searched. Nothing was erased; answer it again.")


def erase_in_products(
    engine: Engine, reviewer: str, reference: str, plans: Mapping[str, ExternalPlan], progress: Progress = no_progress
) -> list[Receipt]:
    """Carries out what `product_plans` showed. The register keeps each receipt, and the request stays open."""
    request, receipts = responses.answerable(engine, reference, RequestKind.ERASURE, RequestKind.OBJECTION), []
    with engine.write() as tx:
        tx.require_role(Action.ERASURE)
    for place, plan in plans.items():
        receipt = pipeline.erase(
            product_source(place),
            reviewer,
            plan.selector,
            previewed=plan,
            reference=request.reference,
            progress=progress,
        )
        receipts.append(receipt)
        with engine.write() as tx:
            request, store = register.open_request(tx, reference), receipt.document["store"]
            done = [place] if all(map(plan.selector.is_mentioned_in, request.names)) else []
            request = replace(
                request,
                receipts={**request.receipts, store: [*request.receipts.get(store, ()), receipt.document]},
                products_erased=tuple(dict.fromkeys([*request.products_erased, *done])),
                resolution=request.resolution if plan.is_empty else Resolution.ERASED,
            )
            save_request(tx, request, reviewer)
    return receipts


def erase_everywhere(
    engine: Engine,
    reviewer: str,
    reference: str,
    *,
    with_offered: bool = False,
    choices: Choices | None = None,
    nothing_found: bool = False,
    progress: Progress = no_progress,
) -> Receipt:
    """Every store is searched, and every choice checked, before the first is changed."""
    request = responses.answerable(engine, reference, RequestKind.ERASURE, RequestKind.OBJECTION)
    selector = responses.selector_of(request, with_offered=with_offered, choices=choices)
    if request.products:
        with responses.other_stores(engine, request) as others:
            own = responses.plans_for([engine, *others], replace(selector, home=engine.store_id)).values()
        products = product_plans(request, selector, progress)
        findings = product_findings(products)
        choices = own_choices(selector.choices, findings, own)
        check_choices(replace(selector, choices=choices), own)
        if not findings and request.resolution is not Resolution.ERASED:
            responses.require_match(request, own, nothing_found=nothing_found)
        erase_in_products(engine, reviewer, reference, products, progress)
        nothing_found = True  # it has been asked already
    return responses.erase_for(
        engine,
        reviewer,
        reference,
        with_offered=with_offered,
        choices=choices,
        nothing_found=nothing_found,
        progress=progress,
    )


def own_choices(choices: Choices, in_products: Iterable[RequestMatch], own: Collection[ErasurePlan]) -> Choices:
    """Without those that are about another product's memories."""
    theirs = {found.id for found in in_products if found.id} - {id_ for plan in own for id_ in plan.ids.values()}
    if theirs & choices.redacted.keys():
        raise InvalidInputError("A memory in another product's store can be erased or spared, but not redacted.")
    return choices.deciding(theirs, None)


def _in_product(selector: Selector) -> Selector:
    """An agent's scope means nothing there, and nothing can be redacted."""
    return replace(selector, within=None, choices=replace(selector.choices, redacted={}, entries={}))


def product_source(place: str) -> ExternalSource:
    source = locate(place if is_url(place) else Path(place))
    if source.table and source.table.ambiguities:
        doubts = " ".join(source.table.ambiguities)
        raise InvalidInputError(f"{short_name(source)}: {doubts} Import it into a store, and name that instead.")
    return source
