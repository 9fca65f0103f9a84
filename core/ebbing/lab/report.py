"""The signed report of a run. It says which store was tested under which policy, and holds none of its text."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ebbing.engine.engine import Engine
from ebbing.formats.outputs import write_output
from ebbing.lab.results import Results
from ebbing.model.moments import moment_iso
from ebbing.storage import decisions, events
from ebbing.trust.documents import DocumentKind

REPORT = DocumentKind("test report", "ebbing-test-report", 1, "test-report/1", max_bytes=50_000_000)
NO_REVIEW_KEY = "It is NOT signed, because this account has no review key for the store."
NO_STORE = "It is NOT signed, because only an Ebbing store has a review key to sign with."


def describe_store(engine: Engine) -> dict[str, Any]:
    with engine.read() as reading:
        policies = reading.chain.policies
        text = decisions.policy(reading.connection, policies[-1].seq)
        return {
            "id": engine.store_id,
            "copied_at": moment_iso(reading.now),
            "events": events.head(reading.connection).seq,
            "policy": reading.policy.name,
            "policy_version": len(policies),
            "policy_sha256": hashlib.sha256(text.encode()).hexdigest(),
        }


def save_report(path: Path, results: Results, engine: Engine | None) -> str:
    """Signed if this account can. Returns what to tell the person."""
    key = _signing_key(engine) if engine and results.store else None
    body = {"ebbing": version("ebbing"), "summary": results.summary, "store": results.store, **results.as_json()}
    document = REPORT.signed(body, key) if key else {**REPORT.heading, **body, "key": None, "signature": None}
    write_output(path, json.dumps(document, indent=2) + "\n")
    if key:
        return f"The report is in {path}, signed with the review key {document['key']}."
    return f"The report is in {path}. {NO_REVIEW_KEY if results.store else NO_STORE}"


def _signing_key(engine: Engine) -> Ed25519PrivateKey | None:
    """Any role will do: a report decides nothing."""
    with engine.read() as reading:
        return engine.keys().review_key() if reading.roles else None
