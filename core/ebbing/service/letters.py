"""Reply letters to a requester, in plain words. They are never stored, since they name the person."""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ebbing.erasure.receipt_builder import Steps
from ebbing.model.checks import optional_name
from ebbing.model.display import long_date
from ebbing.model.holds import GROUND_TEXT, Ground
from ebbing.model.moments import day_of
from ebbing.model.organisation import Organisation
from ebbing.model.requests import Request, RequestKind, RequestStatus, Resolution
from ebbing.output_files import PdfWriter, write_output
from ebbing.privacy.organisation import organisation_of
from ebbing.privacy.register import find_request, receipts_by_store
from ebbing.service.stores import OpenStore, engine_of

_ASKED = {
    RequestKind.ERASURE: "to erase your personal data",
    RequestKind.ACCESS: "to see the personal data that we hold about you",
    RequestKind.RESTRICTION: "to restrict our use of your personal data",
    RequestKind.RECTIFICATION: "to correct your personal data",
    RequestKind.OBJECTION: "to stop using your personal data",
    RequestKind.PORTABILITY: "for a copy of your personal data that you can take elsewhere",
}
_ENCLOSED = {
    RequestKind.ACCESS: "The enclosed report shows what our AI assistants have noted about you, where it came from, "
    "who has received it and how long we keep it. You can ask us to correct or erase any of it, or to restrict its "
    "use, and you can object to its use.",
    RequestKind.PORTABILITY: "The enclosed file holds what our AI assistants have noted about you, in a common format "
    "that other programs can read. You may pass it to another organisation. Sending it to you erases nothing here.",
}
_DONE = {
    Resolution.ERASED: "We have erased the personal data that our AI assistants had noted about you.",
    Resolution.RESTRICTED: "We have restricted the personal data that our AI assistants had noted about you. We still "
    "store it, but they can no longer use it. We will tell you before we lift this restriction.",
    Resolution.CORRECTED: "We have corrected what our AI assistants had noted about you. They now get the corrected "
    "version, and no longer get what we found to be untrue. Our records of changes still show the earlier wording.",
    Resolution.NOTHING_FOUND: "We searched what our AI assistants have noted, using the details that you gave us, and "
    "found no personal data about you. If you have used another name, e-mail address or phone number with us, please "
    "tell us and we will search again.",
    Resolution.WITHDRAWN: "You have withdrawn this request, so we have closed it. You can make it again at any time.",
}
_KEPT_FOR = {
    Ground.EXPRESSION: "for freedom of expression and information",
    Ground.LEGAL_OBLIGATION: "to meet a legal obligation or carry out a public task",
    Ground.PUBLIC_HEALTH: "for reasons of public health",
    Ground.ARCHIVING: "for archiving, research or statistics",
    Ground.LEGAL_CLAIMS: "to bring or defend legal claims",
}
_IDENTITY_REQUEST = (
    "Before we send anyone personal data, we must be sure who they are. Please confirm your identity, for example by "
    "replying from the e-mail address that we have on record for you."
)


@dataclass(frozen=True)
class Letter:
    reference: str
    subject: str
    greeting: str
    text: str
    gaps: list[str]  # what stands in square brackets, for the officer to fill in

    @property
    def page(self) -> str:
        paragraphs = (html.escape(part).replace("\n", "<br>") for part in self.text.split("\n\n"))
        body = "".join(f"<p>{part}</p>" for part in paragraphs)
        return f"<html><head><title>{html.escape(self.subject)}</title></head><body>{body}</body></html>"


def reply_letter(store: OpenStore, reference: str, to: str | None = None) -> Letter:
    """The letter that fits how far the request has got. `to` is the name to greet, if it no longer holds one."""
    with engine_of(store).browse() as tx:
        request, sender, today = find_request(tx, reference), organisation_of(tx), day_of(tx.now)
        receipts = receipts_by_store(tx, request)
    name = optional_name(to, "The name").strip() or next(filter(_is_a_name, request.names[:1]), "")
    subject = f"Your request {_ASKED[request.kind]} (our reference {request.reference})"
    officer = f"\nData protection officer: {sender.officer}" if sender.officer else ""
    signature = f"{sender.name or '[your organisation]'}\n{sender.contact or '[your contact details]'}{officer}"
    greeting = f"Dear {name}," if name else "Hello,"
    parts = [
        long_date(today),
        subject,
        greeting,
        f"Thank you for your request, which we received on {long_date(request.received)}.",
        *_progress(request, receipts, today),
        _right_to_complain(sender),
        f"Yours sincerely,\n{signature}",
    ]
    details = {"your organisation": sender.name, "your contact details": sender.contact}
    gaps = [detail for detail, text in details.items() if not text]
    return Letter(request.reference, subject, greeting, "\n\n".join(parts) + "\n", gaps)


def save_letter(letter: Letter, path: Path, write_pdf: PdfWriter) -> None:
    """Save as PDF or else plain text, by the file's ending."""
    if path.suffix.lower() == ".pdf":
        write_pdf(letter.page, path, letter.reference, private=True)
    else:
        write_output(path, letter.text, private=True)


def _progress(request: Request, steps: list[Steps], today: date) -> Iterator[str]:
    is_disclosure = request.resolution is Resolution.DISCLOSED and request.may_disclose and not request.undecided
    if is_disclosure:
        yield _ENCLOSED[request.kind]
        yield "We have left out what would reveal other people's personal data."
    elif request.is_open:
        yield from _in_progress(request, today)
    elif request.resolution is Resolution.REFUSED:
        objects = request.kind is RequestKind.OBJECTION
        yield "We have considered it, and " + ("will go on using this data." if objects else "will not act on it.")
        yield f"Our reasons: {request.outcome}"
    elif request.resolution is Resolution.ERASED:
        yield from _erased(request, [store[-1] for store in steps if store])
    else:
        yield _DONE.get(request.resolution) or f"We have closed it, with this outcome: {request.outcome}"
    if request.notify and not request.is_open and request.resolution in (Resolution.ERASED, Resolution.CORRECTED):
        yield "You can ask us who had received this data."


def _in_progress(request: Request, today: date) -> Iterator[str]:
    if request.extension:
        yield f"We need up to two more months to answer it, for this reason: {request.extension}"
    if request.is_overdue(today):
        yield f"Our answer was due by {long_date(request.deadline)}. We are sorry, and are still working on it."
    else:
        yield f"We are working on it, and will answer by {long_date(request.deadline)}."
    if request.needs_identity_check:
        yield _IDENTITY_REQUEST


def _erased(request: Request, receipts: Steps) -> Iterator[str]:
    holds = [entry["why"] for receipt in receipts for entry in receipt["withheld"] if "hold" in entry]
    grounds = [reason for ground, reason in _KEPT_FOR.items() if any(GROUND_TEXT[ground] in why for why in holds)]
    if grounds:
        yield (
            f"The law allows us to keep some of your personal data {' and '.join(grounds)}. We will erase that part "
            "when we no longer need it for this. We have erased anything else that our AI assistants had noted."
        )
    elif request.status is RequestStatus.PARTIAL:
        yield "We have erased most of what our AI assistants had noted about you, and will write again about the rest."
    else:
        yield _DONE[Resolution.ERASED]
    if any(receipt["copies"] for receipt in receipts):
        yield "Backups or other copies that we made earlier may hold it until they are cleared or replaced."
    yield "We keep a record of this request, and your name in a coded form so that the erased data is not brought back."


def _right_to_complain(sender: Organisation) -> str:
    ours = f" Ours is {sender.authority.rstrip('.')}." if sender.authority else ""
    return (
        "If you are unhappy with how we have handled your request, please tell us. You also have the right to complain "
        f"to a data protection authority, such as the one where you live or work.{ours} You can take the matter to "
        "court as well."
    )


def _is_a_name(text: str) -> bool:
    return not any(character.isdigit() or character == "@" for character in text)
