"""RFC 3161 timestamps: an outside authority's signed word that a receipt existed at a time."""

import base64
import hashlib
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import SplitResult

from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.receipt import Receipt
from ebbing.http_post import PostError, checked_url, post
from ebbing.model.display import one_line
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.model.records import canonical_json, stored_object
from ebbing.signing.documents import small_bytes

TIMEOUT = 20.0
MAX_REPLY_BYTES = 100_000
_MAX_CERTIFICATES_BYTES = 1_000_000
_HEADERS = {"Content-Type": "application/timestamp-query", "User-Agent": "ebbing"}


class TimestampError(EbbingError):
    """The authority gave no usable timestamp. The receipt stands without one."""


@dataclass(frozen=True)
class Timestamp:
    """What an authority's reply says. Only `check_timestamp` tells whether the authority signed it."""

    reply: bytes  # DER, as `openssl ts` reads it
    at: datetime
    digest: bytes
    nonce: int | None

    @classmethod
    def parse(cls, reply: bytes) -> "Timestamp":
        """Raises `ValueError`, with words that follow "it"."""
        from rfc3161_client import PKIStatus, decode_timestamp_response

        try:
            response = decode_timestamp_response(reply)
            if response.status == PKIStatus.GRANTED:
                info = response.tst_info
                return cls(reply, info.gen_time, info.message_imprint.message, info.nonce)
        except ValueError:
            raise ValueError("is not an RFC 3161 timestamp") from None
        raise ValueError(f"is a refusal: {one_line(' '.join(response.status_string), 200).rstrip('.') or 'no reason'}")

    @property
    def when(self) -> str:
        return f"{self.at:%Y-%m-%d %H:%M:%S} UTC"


class TimestampCheck(NamedTuple):
    passed: bool | None  # None if there was nothing to check, or nothing to check it against
    text: str


def authority_url(url: str) -> SplitResult:
    return checked_url(url, "The timestamp authority's URL", "Authorities that need one are not supported.")


def receipt_digest(receipt: Receipt) -> bytes:
    return hashlib.sha256(_stamped_bytes(receipt)).digest()


def request_timestamp(receipt: Receipt, authority: SplitResult) -> Timestamp:
    """Only the receipt's SHA-256 and a random number are sent."""
    from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

    query = TimestampRequestBuilder(_stamped_bytes(receipt), HashAlgorithm.SHA256).build()
    try:
        reply = post(authority, _HEADERS, query.as_bytes(), TIMEOUT)
        if len(reply) > MAX_REPLY_BYTES:
            raise ValueError(f"is larger than the limit of {MAX_REPLY_BYTES:,} bytes")
        stamp = Timestamp.parse(reply)
        if stamp.digest != receipt_digest(receipt):
            raise ValueError("is for another hash than the one that was sent")
        if stamp.nonce != query.nonce:
            raise ValueError("has the wrong nonce, so it answers another request")
    except PostError as error:
        raise TimestampError(f"The receipt was not timestamped. {error}") from None
    except ValueError as error:
        raise TimestampError(f"The receipt was not timestamped. The answer of {authority.netloc} {error}.") from None
    return stamp


class StoredTimestamps:
    """The newest timestamp of each receipt that has one."""

    def __init__(self, tx: ReadTransaction) -> None:
        details = (stored_object(d.detail) for d in tx.chain.about_store() if d.action == Action.TIMESTAMPED)
        self._replies = {str(detail.get("receipt")): str(detail.get("reply")) for detail in details}

    def of(self, receipt: Receipt) -> Timestamp | None:
        reply = self._replies.get(receipt_digest(receipt).hex()) if self._replies else None
        try:
            return Timestamp.parse(base64.b64decode(reply)) if reply else None
        except ValueError:  # altered, in a store without keys to show that
            return None


def timestamp_file(receipt_file: Path) -> Path:
    return receipt_file.with_name(f"{receipt_file.name}.tsr")


def check_timestamp(receipt: Receipt, receipt_file: Path, certificates: Path | None) -> TimestampCheck:
    """Of the timestamp beside the receipt's file. Nothing is contacted."""
    file = timestamp_file(receipt_file)
    if not file.exists():
        missing = f"There is no timestamp beside it ({file.name}), so its times rest on the signer's clock."
        return TimestampCheck(False if certificates else None, missing)
    try:
        stamp = Timestamp.parse(small_bytes(file, MAX_REPLY_BYTES))
    except ValueError as error:
        return TimestampCheck(False, f"The timestamp is NOT valid: {file.name} {error}.")
    if stamp.digest != receipt_digest(receipt):
        return TimestampCheck(False, f"The timestamp is NOT valid: {file.name} is for another receipt.")
    if certificates is None:
        return TimestampCheck(
            None,
            f"A timestamp of this receipt says {stamp.when}. Who signed it was NOT checked: "
            "that needs the authority's root certificate.",
        )
    return _check_signature(stamp, certificates)


def _check_signature(stamp: Timestamp, certificates: Path) -> TimestampCheck:
    from cryptography import x509
    from rfc3161_client import VerificationError, VerifierBuilder, decode_timestamp_response

    raw = small_bytes(certificates, _MAX_CERTIFICATES_BYTES)
    try:
        roots = x509.load_pem_x509_certificates(raw) if b"-----BEGIN" in raw else [x509.load_der_x509_certificate(raw)]
    except (ValueError, x509.InvalidVersion):
        raise InvalidInputError(f"{certificates} is not an X.509 certificate, in PEM or DER form.") from None
    try:
        VerifierBuilder(roots=roots).build().verify(decode_timestamp_response(stamp.reply), stamp.digest)
    except (VerificationError, ValueError, KeyError) as error:  # the last two for a damaged signer's name
        # The library passes on OpenSSL's whole error stack.
        causes = re.findall('(?:reason|data): "([^"]+)"', str(error)) or [str(error).rstrip(".")]
        return TimestampCheck(
            False,
            f"The timestamp is NOT valid: it was altered, or its signer has no valid chain to a root certificate in "
            f"{certificates.name} ({one_line(causes[-1], 200)}).",
        )
    return TimestampCheck(
        True,
        f"The timestamp is valid: the receipt existed by {stamp.when}, says an authority certified by "
        f"{certificates.name}. Whether a certificate has been revoked was not checked.",
    )


def _stamped_bytes(receipt: Receipt) -> bytes:
    """The values with their signature, so that reformatting the file does not break the timestamp."""
    try:
        return canonical_json(receipt.document).encode()
    except ValueError:
        raise InvalidInputError("The receipt holds a value that no signed receipt can hold.") from None
