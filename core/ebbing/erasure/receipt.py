"""The signed proof of an erasure. It holds no erased text, no name of a subject, and no hash of either."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from ebbing.model.display import counted, memories_counted
from ebbing.model.errors import InvalidInputError
from ebbing.signing.documents import DocumentKind, small_text

FORMAT = "ebbing-erasure-receipt"
VERSION = 1
MAX_FILE_BYTES = 1_000_000
_OUTCOMES = {
    "complete": "The erasure is complete.",
    "partial": "The erasure is PARTIAL: a legal hold keeps the rest.",
    "unsearched": "The erasure is UNSEARCHED: the file was rewritten, but its bytes could not be checked.",
    "incomplete": "The erasure is INCOMPLETE.",
}
_STILL_NAMED = "The erasure is PARTIAL: a scope or an agent still bears the name."
RECEIPT = DocumentKind("receipt", FORMAT, VERSION, "receipt/1", MAX_FILE_BYTES)


class ProofCheck(NamedTuple):
    name: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Receipt:
    document: Mapping[str, Any]

    @property
    def complete(self) -> bool:
        return bool(self.document.get("status") == "complete")

    @property
    def waits_on_names(self) -> bool:
        """Whether it is partial only because a scope or an agent is called after the person."""
        withheld = self.document.get("withheld", ())
        return any(entry.get("named") for entry in withheld) and not any("hold" in entry for entry in withheld)

    @property
    def undecided(self) -> int:
        """How many possible mentions were neither taken nor judged to be someone else's."""
        return int(self.document.get("possible", {}).get("undecided", 0))

    @property
    def count(self) -> int:
        return int(self.document["counts"]["memories"])

    @property
    def summary(self) -> str:
        counts, status = self.document["counts"], self.document["status"]
        possible = self.document.get("possible", {})
        if not any(counts.values()) and not any(possible.values()) and self.complete:
            return "Nothing matched, so nothing was erased. If you expected a match, check the spelling."
        done = f"Erased {memories_counted(self.count)}"
        done += f", {counts['derived']:,} of them derived" if counts["derived"] else ""
        done += f", and redacted {counts['redacted']:,}" if counts.get("redacted") else ""
        done += f", and {counted(counts['threads'], 'thread')}" if counts.get("threads") else ""
        done += f", and {counted(counts['other_rows'], 'other row')}" if counts.get("other_rows") else ""
        if any(possible.values()):
            done += f". Possible mentions: {possible['taken']:,} taken"
            done += f", {possible['spared']:,} judged to be someone else's"
            done += f", {self.undecided:,} undecided" if self.undecided else ""
        outcome = _STILL_NAMED if status == "partial" and self.waits_on_names else _OUTCOMES.get(status)
        return f"{done}. {outcome or _OUTCOMES['incomplete']}"

    def to_json(self) -> str:
        return json.dumps(self.document, indent=2) + "\n"


def is_genuine(receipt: Receipt, key: Ed25519PublicKey) -> bool:
    return RECEIPT.is_genuine(receipt.document, key)


def read_receipt(path: Path) -> Receipt:
    return Receipt(RECEIPT.read(path))


def read_public_key(path: Path) -> Ed25519PublicKey:
    try:
        lines = (line.strip() for line in small_text(path, MAX_FILE_BYTES).splitlines())
        key = load_pem_public_key("\n".join(line for line in lines if line).encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InvalidInputError(f"{path} is not an Ed25519 public key in PEM form, as `ebbing key public` prints.")
    return key
