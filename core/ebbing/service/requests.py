"""Privacy requests that cover other products' stores as well as Ebbing's."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ebbing.compliance import answering, register
from ebbing.engine.engine import Engine, store_path
from ebbing.engine.papers import save_request
from ebbing.erasure.planning import Plan, check_choices, plan_erasure
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Choices, Selector
from ebbing.formats.foreign import Source
from ebbing.formats.own_store import is_ebbing_store
from ebbing.in_place import erasing
from ebbing.in_place.planning import Plan as ProductPlan
from ebbing.inspection.listing import memories_numbered
from ebbing.model.errors import InvalidInputError, OutdatedError
from ebbing.model.progress import Progress, no_progress
from ebbing.model.requests import Request, RequestKind, Resolution
from ebbing.model.terms import Action
from ebbing.transfer.locating import Location, is_url, locate, short_name
from ebbing.transfer.visiting import Visit


class Finding(NamedTuple):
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


def findings_in(engines: Iterable[Engine], selector: Selector) -> list[Finding]:
    found = []
    for engine in engines:
        with engine.browse() as reading:
            plan = plan_erasure(reading, selector)
            listed = memories_numbered(reading, [number for number in plan.ids if number not in plan.offered])
        found += [
            Finding(id_, engine.path.name, listed[number].text, plan.reason(number), number not in plan.possible)
            for number, id_ in plan.ids.items()
            if number in listed
        ]
    return found


def product_plans(request: Request, selector: Selector, progress: Progress = no_progress) -> dict[str, ProductPlan]:
    """By location."""
    aim = _in_product(selector)
    return {place: erasing.preview(product_source(place), aim, progress=progress) for place in request.products}


def product_findings(plans: Mapping[str, ProductPlan]) -> list[Finding]:
    found = []
    for place, plan in plans.items():
        name = Path(place).name
        found += [Finding(f.id, name, f.text or f.where, f"{f.what}: {f.why}", f.certain) for f in plan.found]
        listed = {f.where for f in plan.found}
        rest = (trace for trace in plan.traces if trace.row.where not in listed)
        found += [Finding(None, name, row.text or row.where, f"{row.what}: {why}", True) for row, why in rest]
    return found


def findings_in_product(place: str, selector: Selector, *, to_erase: bool) -> list[Finding]:
    """A store that cannot be erased in place, such as an export, can still be searched."""
    source, aim = product_source(place), _in_product(selector)
    if to_erase or erasing.why_not(source) is None:
        return product_findings({place: erasing.preview(source, aim)})
    with closing(Visit(source)) as visit:
        return findings_in([visit], aim)


def require_shown(plans: Mapping[str, ProductPlan], shown: Collection[Finding]) -> None:
    """The officer cannot have decided about a row that was written after they looked."""
    seen = {found.id for found in shown}
    if any(found.id not in seen for plan in plans.values() for found in plan.found):
        raise OutdatedError("The store has changed since it was searched. Nothing was erased; answer it again.")


def erase_in_products(
    engine: Engine, reviewer: str, reference: str, plans: Mapping[str, ProductPlan], progress: Progress = no_progress
) -> list[Receipt]:
    """Carries out what `product_plans` showed. The register keeps each receipt, and the request stays open."""
    request, receipts = answering.answerable(engine, reference, RequestKind.ERASURE, RequestKind.OBJECTION), []
    with engine.write() as writing:
        writing.require_role(Action.ERASURE)
    for place, plan in plans.items():
        receipt = erasing.erase(
            product_source(place),
            reviewer,
            plan.selector,
            previewed=plan,
            reference=request.reference,
            progress=progress,
        )
        receipts.append(receipt)
        with engine.write() as writing:
            request, store = register.open_request(writing, reference), receipt.document["store"]
            done = [place] if all(map(plan.selector.is_mentioned_in, request.names)) else []
            request = replace(
                request,
                receipts={**request.receipts, store: [*request.receipts.get(store, ()), receipt.document]},
                products_erased=tuple(dict.fromkeys([*request.products_erased, *done])),
                resolution=request.resolution if plan.is_empty else Resolution.ERASED,
            )
            save_request(writing, request, reviewer)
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
    request = answering.answerable(engine, reference, RequestKind.ERASURE, RequestKind.OBJECTION)
    selector = answering.selector_of(request, with_offered=with_offered, choices=choices)
    if request.products:
        with answering.other_stores(engine, request) as others:
            own = answering.plans_for([engine, *others], replace(selector, home=engine.store_id)).values()
        products = product_plans(request, selector, progress)
        findings = product_findings(products)
        choices = own_choices(selector.choices, findings, own)
        check_choices(replace(selector, choices=choices), own)
        if not findings and request.resolution is not Resolution.ERASED:
            answering.require_match(request, own, nothing_found=nothing_found)
        erase_in_products(engine, reviewer, reference, products, progress)
        nothing_found = True  # it has been asked already
    return answering.erase_for(
        engine,
        reviewer,
        reference,
        with_offered=with_offered,
        choices=choices,
        nothing_found=nothing_found,
        progress=progress,
    )


def own_choices(choices: Choices, in_products: Iterable[Finding], own: Collection[Plan]) -> Choices:
    """Without those that are about another product's memories."""
    theirs = {found.id for found in in_products if found.id} - {id_ for plan in own for id_ in plan.ids.values()}
    if theirs & choices.redacted.keys():
        raise InvalidInputError("A memory in another product's store can be erased or spared, but not redacted.")
    return choices.deciding(theirs, None)


def _in_product(selector: Selector) -> Selector:
    """An agent's scope means nothing there, and nothing can be redacted."""
    return replace(selector, within=None, choices=replace(selector.choices, redacted={}, entries={}))


def product_source(place: str) -> Source:
    source = locate(place if is_url(place) else Path(place))
    if source.table and source.table.ambiguities:
        doubts = " ".join(source.table.ambiguities)
        raise InvalidInputError(f"{short_name(source)}: {doubts} Import it into a store, and name that instead.")
    return source
