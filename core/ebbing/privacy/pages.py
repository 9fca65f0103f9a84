"""Receipts as pages for people, and the parts of any such page, in the part of HTML that Qt can also print."""

import html
import re
from collections.abc import Iterable
from datetime import datetime

from ebbing.erasure.receipt import Receipt
from ebbing.model.display import counted, visible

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
.quoted { white-space: pre-wrap; overflow-wrap: anywhere; margin: 0; background-color: #eef1f5; }
.code { font-family: Consolas, Menlo, 'DejaVu Sans Mono', monospace; font-size: 7.5pt; }
"""
# Qt drops a whole style sheet for one media query that it cannot parse, so this one stands alone.
_BROWSER_STYLE = "@media (min-width: 50em) { body { max-width: 50em; margin: 2em auto; font-size: 10.5pt; } }"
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
        f'<td style="padding: 10px; color: {ink}; font-size: 11.5pt"><b>{escaped(receipt.summary)}</b></td>'
        "</tr></table>",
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


def page(title: str, subtitle: str, *parts: str) -> str:
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style><style>{_BROWSER_STYLE}</style>'
    body = "\n".join([f"<h1>{title}</h1>", f'<p class="muted" style="margin-bottom: 10px">{subtitle}</p>', *parts])
    # Qt sizes headings by its own rule, whatever the style says, but not the spans in them.
    body = re.sub("<(h[12])>(.*?)</h[12]>", r"<\1><span>\2</span></\1>", body)
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def styled(part: str) -> str:
    """A part of a page, to show by itself."""
    return f"<html><head><style>{_STYLE}</style></head><body>{part}</body></html>"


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
