"""A run's results as JUnit XML, and as a signed report that holds none of the store's text."""

import hashlib
import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ebbing.engine.engine import Engine
from ebbing.lab.results import Result, Results
from ebbing.model.display import visible
from ebbing.model.moments import moment_iso
from ebbing.output_files import write_output
from ebbing.signing.documents import DocumentKind
from ebbing.store import Store

REPORT = DocumentKind("test report", "ebbing-test-report", 1, "test-report/1", max_bytes=50_000_000)
NO_REVIEW_KEY = "It is NOT signed, because this account has no review key for the store."
NO_STORE = "It is NOT signed, because only an Ebbing store has a review key to sign with."


def describe_store(engine: Engine) -> dict[str, Any]:
    with engine.read() as tx:
        policies = tx.chain.policies
        text = tx.tables.decisions.policy(policies[-1].seq)
        return {
            "id": engine.store_id,
            "copied_at": moment_iso(tx.now),
            "events": tx.tables.events.head().seq,
            "policy": tx.policy.name,
            "policy_version": len(policies),
            "policy_sha256": hashlib.sha256(text.encode()).hexdigest(),
        }


def save_report(path: Path, results: Results, store: Store | None) -> str:
    """Signed if this account can. Returns what to tell the person."""
    key = _signing_key(store._engine) if store and results.store else None
    body = {"ebbing": version("ebbing"), "summary": results.summary, "store": results.store, **results.as_json()}
    document = REPORT.signed(body, key) if key else {**REPORT.heading, **body, "key": None, "signature": None}
    write_output(path, json.dumps(document, indent=2) + "\n")
    if key:
        return f"The report is in {path}, signed with the review key {document['key']}."
    return f"The report is in {path}. {NO_REVIEW_KEY if results.store else NO_STORE}"


def _signing_key(engine: Engine) -> Ed25519PrivateKey | None:
    """Any role will do: a report decides nothing."""
    with engine.read() as tx:
        return engine.keys().review_key() if tx.roles else None


def junit_xml(results: Results) -> str:
    root = ElementTree.Element("testsuites")
    failures, missing = (str(len(results.having(status))) for status in (Result.FAILED, Result.MISSING))
    suite = ElementTree.SubElement(
        root, "testsuite", name="ebbing", tests=str(len(results.tests)), failures=failures, errors="0", skipped=missing
    )
    for outcome in results.tests:
        classname = "scenarios" if outcome.scenario else "forgetting"
        case = ElementTree.SubElement(
            suite, "testcase", classname=classname, name=outcome.name, time=f"{outcome.seconds:.3f}"
        )
        if outcome.status is Result.FAILED:
            ElementTree.SubElement(case, "failure", message=_for_xml(outcome.title))
        elif outcome.missing:
            ElementTree.SubElement(case, "skipped", message=f"Missing: {outcome.missing}")
        ElementTree.SubElement(case, "system-out").text = _for_xml("\n".join(map(str, outcome.evidence)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _for_xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", visible(text))
