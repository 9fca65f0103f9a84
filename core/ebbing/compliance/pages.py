"""Receipts and access reports as pages for people, in the part of HTML that Qt can also print."""

import html
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from ebbing.erasure.receipt import Receipt
from ebbing.model.display import counted, memories_counted, visible

_COLOURS = {"complete": ("#17603a", "#e6f4ec"), "partial": ("#7a4b00", "#fdf3df"), "incomplete": ("#a12019", "#fce9e7")}
_COLOURS["unsearched"] = _COLOURS["partial"]
_STYLE = """
body { font-family: 'Segoe UI', 'Helvetica Neue', 'Noto Sans', 'DejaVu Sans', sans-serif; font-size: 9pt;
       color: #1c2430; }
h1 { margin: 0 0 2px 0; }
h1 span { font-size: 18pt; }
h2 { margin: 14px 0 4px 0; }
h2 span { font-size: 11pt; }
p { margin: 3px 0; }
ul { margin: 0; -qt-list-indent: 0; margin-left: 14px; padding: 0; }
td { vertical-align: top; padding: 2px 8px 2px 0; }
.muted { color: #566070; }
.text { white-space: pre-wrap; }
.ruled { border-top: 1px solid #d5dae1; padding-top: 8px; }
.code { font-family: Consolas, Menlo, 'DejaVu Sans Mono', monospace; font-size: 7.5pt; }
"""
# Qt drops a whole style sheet for one media query that it cannot parse, so this one stands alone.
_BROWSER_STYLE = "@media (min-width: 50em) { body { max-width: 50em; margin: 2em auto; font-size: 10.5pt; } }"
_RIGHTS = (
    "You may ask us to correct or erase this data or to restrict its use, and you may object to its use. You may also "
    "complain to a data protection supervisory authority."
)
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


def receipt_page(receipt: Receipt) -> str:
    document = receipt.document
    ink, paper = _COLOURS.get(document["status"], _COLOURS["incomplete"])
    stores = list(dict.fromkeys(part.get("store") or "" for part in document.get("parts", [document])))
    about = (
        ("Reference", document["reference"] or "None given"),
        ("Erased", f"{when(document['erased_at'])}, by {document['erased_by'] or 'an officer'}"),
        ("Selected", f"By {document['selected_by']}, in {document['searched']}"),
        ("Stores" if len(stores) > 1 else "Store", document.get("product") or "\n".join(stores)),
        ("Receipt issued", when(document["issued_at"])),
    )
    counts = counts_of(receipt)
    checks = (
        f'<tr><td width="9%" style="color: {_COLOURS["complete" if check["passed"] else "incomplete"][0]}">'
        f"<b>{'Passed' if check['passed'] else 'FAILED'}</b></td>"
        f'<td width="29%">{escaped(check["name"])}</td><td class="muted">{escaped(check["detail"])}</td></tr>'
        for check in document["checks"]
    )
    signature = document["signature"]
    return page(
        "Erasure receipt",
        "It names no one who was erased, and holds none of their text.",
        f'<table width="100%" bgcolor="{paper}" style="margin: 12px 0 8px 0"><tr>'
        f'<td style="padding: 10px; color: {ink}; font-size: 11.5pt"><b>{escaped(receipt.summary)}</b></td></tr></table>',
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
        f'<p class="code">{escaped(signature)}</p>',
        '<p class="muted">Check it in the window, or with: ebbing check-receipt FILE.json --key PUBLIC.pem</p>',
    )


def counts_of(receipt: Receipt) -> list[tuple[str, str]]:
    counts = receipt.document["counts"]
    return [(title, f"{counts[name]:,}") for name, title in _COUNT_NAMES.items() if counts.get(name)]


def withheld_lines(receipt: Receipt) -> list[str]:
    return [f"{counted(entry['count'], 'item')}: {entry['why']}" for entry in receipt.document.get("withheld", ())]


def copy_lines(receipt: Receipt) -> list[str]:
    copies = [
        f"{'A backup' if copy['kind'] == 'backup' else 'An export'} of {when(copy['made'])}"
        + (f": {copy['path']}" if copy.get("path") else ".")
        for copy in receipt.document.get("copies", ())
    ]
    agents = receipt.document.get("recalled_by_agents")
    return copies + (
        [f"{counted(agents, 'agent')} had recalled some of it, and may have passed it on."] if agents else []
    )


def access_page(report: Mapping[str, Any]) -> str:
    about = [("About", ", ".join(report["names"])), ("Prepared", when(report["made_at"]))]
    told = [
        (f"The AI agent “{entry['name']}”" if entry["kind"] == "agent" else f"An {entry['name']}")
        + f": {memories_counted(entry['memories'])}"
        + (f", last on {entry['last'][:10]}." if entry["kind"] == "agent" else ".")
        for entry in report["recipients"]
    ]
    others = [(entry["kind"][:1].upper() + entry["kind"][1:], entry["text"]) for entry in report["other_records"]]
    return page(
        "What our AI agents remember about you",
        "A copy of your personal data, under Articles 15 and 20 of the GDPR.",
        facts([*about, *([("Reference", report["reference"])] if report["reference"] else [])]),
        lines([report["masking"]]),
        "<h2>Who received it</h2>",
        lines(told or ["No agent has recalled it, and no export holds it."]),
        f"<h2>What is held: {memories_counted(len(report['memories']))}</h2>",
        table(map(_memory_row, report["memories"])) if report["memories"] else lines(["Nothing is held."]),
        *(["<h2>Other records about you</h2>", facts(others)] if others else []),
        "<h2>Your rights</h2>",
        lines([_RIGHTS]),
    )


def _memory_row(entry: Mapping[str, Any]) -> str:
    source = entry["source"]
    origins = [
        f"Imported from another store ({source['imported_from']})"
        if source["imported_from"]
        else f"Written by {source['written_by']}",
        *([f"for {source['request']}"] if source["request"] else []),
        *(f"from {document}" for document in source["documents"]),
        *(
            [f"derived from {counted(len(source['derived_from']), 'other memory', 'other memories')}"]
            if source["derived_from"]
            else []
        ),
    ]
    details = [
        f"{', '.join(origins)}.",
        *(f"{name}: {value}" for name, value in entry["fields"].items() if str(value) not in entry["text"]),
        *(f"Wording of {earlier['at'][:10]}: {earlier['text']}" for earlier in entry["earlier_wordings"]),
        entry["retention"],
        *([f"Given to: {', '.join(entry['recipients'])}."] if entry["recipients"] else []),
    ]
    return (
        f'<tr><td width="17%" class="muted ruled">{escaped(entry["created"][:10])}<br>'
        f"{escaped(entry['kind'])}, {escaped(entry['status'])}</td>"
        f'<td class="ruled"><p class="text">{escaped(entry["text"])}</p>'
        + "".join(f'<p class="muted text">{escaped(line)}</p>' for line in details)
        + "</td></tr>"
    )


def page(title: str, subtitle: str, *parts: str) -> str:
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style><style>{_BROWSER_STYLE}</style>'
    body = "\n".join([f"<h1>{title}</h1>", f'<p class="muted" style="margin-bottom: 10px">{subtitle}</p>', *parts])
    # Qt sizes headings by its own rule, whatever the style says, but not the spans in them.
    body = re.sub("<(h[12])>(.*?)</h[12]>", r"<\1><span>\2</span></\1>", body)
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def facts(rows: Iterable[tuple[str, str]]) -> str:
    return table(
        f'<tr><td width="27%" class="muted">{escaped(n)}</td><td class="text">{escaped(v)}</td></tr>' for n, v in rows
    )


def table(rows: Iterable[str]) -> str:
    return '<table width="100%" cellspacing="0" style="border-collapse: collapse">' + "\n".join(rows) + "</table>"


def lines(texts: Iterable[str]) -> str:
    return "".join(f'<p class="text">{escaped(line)}</p>' for line in texts)


def bullets(texts: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escaped(line)}</li>' for line in texts)}</ul>"


def when(iso: str) -> str:
    time = datetime.fromisoformat(iso)
    return f"{time.day} {time:%B %Y, %H:%M} UTC"


def escaped(text: object) -> str:
    return html.escape(visible(str(text)))
