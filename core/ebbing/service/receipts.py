"""Listing, printing, checking and timestamping erasure receipts."""

import base64
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing.erasure.history import issued_receipts
from ebbing.erasure.receipt import Receipt, is_genuine, read_public_key, read_receipt
from ebbing.erasure.receipt_builder import ONLY_A_COPY
from ebbing.external.erasure.receipts import saved_receipts
from ebbing.external.location import Location, is_ebbing_store
from ebbing.model.display import counted, one_line
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.output_files import check_output, write_output
from ebbing.privacy import timestamps
from ebbing.privacy.pages import AMBER, GREEN, RED, banner, bullets, escaped, facts, lines, page, table
from ebbing.privacy.timestamps import Timestamp, TimestampCheck, TimestampError, authority_url, timestamp_file
from ebbing.service.keys import reviewer_public_key
from ebbing.service.stores import OpenStore, engine_of
from ebbing.signing.account_key import account_public_key
from ebbing.signing.keys import public_pem

__all__ = ["Timestamp", "TimestampError", "authority_url", "read_public_key", "read_receipt", "timestamp_file"]

_COLOURS = {"complete": GREEN, "partial": AMBER, "unsearched": AMBER}
_COUNT_NAMES = {
    "memories": "Memories",
    "derived": "Of them derived",
    "threads": "Threads",
    "other_rows": "Other rows",
    "redacted": "Memories redacted",
    "revisions": "Revisions",
    "review_notes": "Review notes",
    "sources": "Sources",
    "log_entries": "Log entries",
    "swept_stubs": "Tags of swept memories",
    "register_entries": "Register entries",
}


@dataclass(frozen=True)
class ReceiptCheck:
    receipt: Receipt
    timestamp: TimestampCheck | None  # None if the signature is not valid

    @property
    def verdict(self) -> str:
        if self.timestamp is None:
            return "The signature is NOT valid: the receipt was altered, or another key signed it."
        return "The signature is valid."

    @property
    def passed(self) -> bool:
        """Whether the signature is valid, and the timestamp failed no check."""
        return self.timestamp is not None and self.timestamp.passed is not False


def list_receipts(store: OpenStore) -> list[Receipt]:
    """The store's receipts, newest first. For another product's store, those that this account has signed."""
    if external := store.external:
        return saved_receipts(external.source)
    with engine_of(store).browse() as tx:
        return issued_receipts(tx)


def check_receipt(file: Path, signer: Path | OpenStore, certificate: Path | None) -> ReceiptCheck:
    """Check a receipt's signature against a public key's file or a store's keys, and then its timestamp."""
    receipt = read_receipt(file)
    key = read_public_key(signer) if isinstance(signer, Path) else _signing_key(signer, receipt)
    stamp = timestamps.check_timestamp(receipt, file, certificate) if is_genuine(receipt, key) else None
    return ReceiptCheck(receipt, stamp)


def save_public_key(store: OpenStore, receipt: Receipt, path: Path) -> Path:
    """Save the key that checks one of the store's receipts."""
    write_output(path, public_pem(_signing_key(store, receipt)))
    return path


def can_record_timestamps(location: Location) -> bool:
    """Only an Ebbing store can."""
    return is_ebbing_store(location)


def timestamp_receipt(store: OpenStore | None, reviewer: str, receipt: Receipt, url: str) -> Timestamp:
    """Have an authority timestamp a receipt, and record that in the store if one is given."""
    authority = authority_url(url)
    if store is None:
        return timestamps.request_timestamp(receipt, authority)
    # Nothing is sent if the answer could not be recorded, and no lock is held while the authority answers.
    with engine_of(store).write() as tx:
        tx.require_role(Action.TIMESTAMPED)
    stamp = timestamps.request_timestamp(receipt, authority)
    detail = {"receipt": stamp.digest.hex(), "reply": base64.b64encode(stamp.reply).decode()}
    with engine_of(store).write() as tx:
        tx.decide(Action.TIMESTAMPED, reviewer, detail=detail)
    return stamp


def timestamp_receipt_file(receipt: Receipt, file: Path, url: str) -> Timestamp:
    """Have an authority timestamp a saved receipt, and save that beside it."""
    authority = authority_url(url)
    check_output(timestamp_file(file))
    stamp = timestamps.request_timestamp(receipt, authority)
    save_timestamp(stamp, file)
    return stamp


def stored_timestamp(store: OpenStore, receipt: Receipt) -> Timestamp | None:
    """The newest timestamp that the store has recorded for a receipt."""
    with engine_of(store).browse() as tx:
        return timestamps.StoredTimestamps(tx).of(receipt)


def save_timestamp(stamp: Timestamp, receipt_file: Path) -> Path:
    """Save a timestamp beside its receipt's file."""
    write_output(timestamp_file(receipt_file), stamp.reply)
    return timestamp_file(receipt_file)


def receipt_text(receipt: Receipt) -> str:
    """A receipt as text for a terminal."""
    document = receipt.document
    checks = (f"  {'ok' if c['passed'] else 'NO'}  {c['name']}: {c['detail']}" for c in document["checks"])
    only_a_copy = [ONLY_A_COPY] if ONLY_A_COPY in document.get("limits", ()) else []
    withheld = (f"Withheld: {one_line(line, 2_000)}" for line in withheld_lines(receipt))
    copies = (f"Remaining copy: {one_line(line, 2_000)}" for line in copy_lines(receipt))
    return "\n".join([receipt.summary, *checks, *only_a_copy, *withheld, *copies])


def receipt_page(receipt: Receipt) -> str:
    """A receipt as HTML, for its PDF."""
    document = receipt.document
    stores = list(dict.fromkeys(part.get("store") or "" for part in document.get("parts", [document])))
    about = (
        ("Reference", document["reference"] or "None given"),
        ("Erased", f"{_when(document['erased_at'])}, by {document['erased_by'] or 'an officer'}"),
        ("Selected", f"By {document['selected_by']}, in {document['searched']}"),
        ("Stores" if len(stores) > 1 else "Store", document.get("product") or "\n".join(stores)),
        ("Receipt issued", _when(document["issued_at"])),
    )
    counts = counts_of(receipt)
    checks = (
        f'<tr><td width="9%" style="color: {(GREEN if check["passed"] else RED)[0]}">'
        f"<b>{'Passed' if check['passed'] else 'FAILED'}</b></td>"
        f'<td width="29%">{escaped(check["name"])}</td><td class="muted">{escaped(check["detail"])}</td></tr>'
        for check in document["checks"]
    )
    return page(
        "Erasure receipt",
        "It names no one who was erased, and holds none of their text.",
        banner([receipt.summary], _COLOURS.get(document["status"], RED), 11.5),
        facts(about),
        "<h2>What was erased</h2>",
        facts(counts) if counts else lines(["Nothing."]),
        "<h2>Checks</h2>",
        table(checks),
        "<h2>What was withheld, and why</h2>",
        lines(withheld_lines(receipt) or ["Nothing."]),
        "<h2>Remaining copies</h2>",
        lines(copy_lines(receipt) or ["None that Ebbing made or knows of."]),
        "<h2>Limits of the proof</h2>",
        bullets([*document["limits"], "This receipt supports compliance work. It is not legal advice."]),
        "<h2>Signature</h2>",
        lines([f"Ed25519, by the review key {document['key']}. The proof is the JSON file that this page shows."]),
        f'<p class="code">{escaped(document["signature"])}</p>',
        '<p class="muted">Check it in the window, or with: ebbing check-receipt FILE.json --key PUBLIC.pem</p>',
    )


def counts_of(receipt: Receipt) -> list[tuple[str, str]]:
    counts = receipt.document["counts"]
    return [(title, f"{counts[name]:,}") for name, title in _COUNT_NAMES.items() if counts.get(name)]


def withheld_lines(receipt: Receipt) -> list[str]:
    return [f"{counted(entry['count'], 'item')}: {entry['why']}" for entry in receipt.document.get("withheld", ())]


def copy_lines(receipt: Receipt) -> list[str]:
    copies = [
        f"{'A backup' if copy['kind'] == 'backup' else 'An export'} of {_when(copy['made'])}"
        + (f": {copy['path']}" if copy.get("path") else ".")
        for copy in receipt.document.get("copies", ())
    ]
    if agents := receipt.document.get("recalled_by_agents"):
        copies.append(f"{counted(agents, 'agent')} had recalled some of it, and may have passed it on.")
    return copies


def _when(iso: str) -> str:
    time = datetime.fromisoformat(iso)
    return f"{time.day} {time:%B %Y, %H:%M} UTC"


def _signing_key(store: OpenStore, receipt: Receipt) -> Ed25519PublicKey:
    key_id = str(receipt.document.get("key"))
    if key := account_public_key(key_id):  # of an erasure in another product's store
        return key
    if store.is_external:
        raise InvalidInputError("This account did not sign that receipt. Choose the signer's public key.")
    return reviewer_public_key(store, key_id)
