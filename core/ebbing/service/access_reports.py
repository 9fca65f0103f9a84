"""What goes to a requester: access reports and exports, and the organisation's details in them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ebbing.erasure.selector import Choices, Selector
from ebbing.model.display import memories_counted
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.model.organisation import Organisation
from ebbing.model.requests import Request, RequestKind, Resolution
from ebbing.output_files import PdfWriter, save_csv, write_output
from ebbing.privacy import register
from ebbing.privacy.access.builder import build_draft
from ebbing.privacy.access.documents import access_page, item_lines, item_page
from ebbing.privacy.access.draft import AccessDraft, DraftItem
from ebbing.privacy.organisation import organisation_of
from ebbing.privacy.request_stores import selector_of
from ebbing.service.requests import add_names, close_request
from ebbing.service.responses import NOTHING_HELD
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["AccessDraft", "DraftItem", "access_page", "item_lines", "item_page"]

_CSV_COLUMNS = ("id", "kind", "text", "created", "expires", "status", "fields")


def get_organisation(store: OpenStore) -> Organisation:
    """The organisation's details. Unlike `Reviewer.organisation`, it needs no review key."""
    with engine_of(store).browse() as tx:
        return organisation_of(tx)


def draft_report(
    store: OpenStore, selector: Selector, reference: str | None = None, mask: Iterable[str] = ()
) -> AccessDraft:
    """All that may be about the person, with nothing chosen yet. `mask` names other people to hide."""
    return build_draft(engine_of(store), selector, _disclosure_request(store, reference) if reference else None, mask)


def release_report(
    store: OpenStore,
    reviewer: str,
    draft: AccessDraft,
    save: Callable[[dict[str, Any]], object],
    aliases: Iterable[str] = (),
) -> Request:
    """Save the report of a request's draft, and note that in the register. The request stays open until it is sent."""
    engine, request = engine_of(store), _disclosure_request(store, draft.reference)
    if request.kind is RequestKind.PORTABILITY:
        register.require_identity(request)
    with engine.write() as tx:  # so that nothing is saved that cannot be noted
        tx.require_role(Action.REQUEST_UPDATED)
    add_names(store, reviewer, request.reference, aliases)
    save(report := draft.report())
    count = len(report["memories"]) + len(report["other_records"])
    outcome = f"{'Reported' if request.kind is RequestKind.ACCESS else 'Exported'} {memories_counted(count)}."
    resolution = Resolution.DISCLOSED if count else Resolution.NONE
    return register.record_progress(engine, reviewer, request.reference, resolution, outcome, draft.undecided)


def close_as_nothing_held(
    store: OpenStore, reviewer: str, request: Request, draft: AccessDraft | None = None
) -> Request:
    """Close an access or portability request for which there is nothing to send. Without a draft, it makes one."""
    if draft is None:
        # Possible mentions count as decided only if the officer has been through an earlier draft.
        is_decided = bool(request.outcome) and not request.undecided and not request.resolution
        choices = Choices(take_rest=False if is_decided else None)
        draft = draft_report(store, selector_of(request), request.reference).with_choices(choices)
    if draft.holds_anything:
        raise InvalidInputError(f"Something matches {draft.reference}, so it cannot be closed as finding nothing.")
    return close_request(store, reviewer, request.reference, NOTHING_HELD, resolution=Resolution.NOTHING_FOUND)


def save_report(report: Mapping[str, Any], path: Path, write_pdf: PdfWriter) -> None:
    """Save as PDF, HTML, CSV or else JSON, by the file's ending. Only its owner can read the file."""
    match path.suffix.lower():
        case ".pdf":
            write_pdf(access_page(report), path, report["reference"] or "Access report", private=True)
        case ".html":
            write_output(path, access_page(report), private=True)
        case ".csv" if report["identity_checked"] is False:
            raise InvalidInputError("A CSV file cannot be marked as a draft, so check the requester's identity first.")
        case ".csv":
            save_csv(path, _CSV_COLUMNS, _csv_rows(report))
        case _:
            write_output(path, json.dumps(report, indent=2, ensure_ascii=False) + "\n", private=True)


def _disclosure_request(store: OpenStore, reference: str) -> Request:
    return register.require_answerable(engine_of(store), reference, RequestKind.ACCESS, RequestKind.PORTABILITY)


def _csv_rows(report: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    for memory in report["memories"]:
        yield {**memory, "fields": json.dumps(memory["fields"], ensure_ascii=False) if memory["fields"] else ""}
        for earlier in memory["earlier_wordings"]:
            yield {"id": memory["id"], "kind": "earlier wording", "text": earlier["text"], "created": earlier["at"]}
    yield from report["other_records"]
