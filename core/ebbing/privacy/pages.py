"""The parts of a printed receipt or report, in the subset of HTML that Qt can also print."""

import html
import re
from collections.abc import Iterable

from ebbing.model.display import visible

RED, AMBER, GREEN = ("#a12019", "#fce9e7"), ("#7a4b00", "#fdf3df"), ("#17603a", "#e6f4ec")  # ink and background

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


def page(title: str, subtitle: str, *parts: str) -> str:
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style><style>{_BROWSER_STYLE}</style>'
    body = "\n".join([f"<h1>{title}</h1>", f'<p class="muted" style="margin-bottom: 10px">{subtitle}</p>', *parts])
    # Qt sizes headings by its own rule, whatever the style says, but not the spans in them.
    body = re.sub("<(h[12])>(.*?)</h[12]>", r"<\1><span>\2</span></\1>", body)
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def styled(part: str) -> str:
    """A part of a page, to show by itself."""
    return f"<html><head><style>{_STYLE}</style></head><body>{part}</body></html>"


def banner(texts: Iterable[str], colours: tuple[str, str], points: float) -> str:
    (ink, background), body = colours, "<br>".join(map(escaped, texts))
    return (
        f'<table width="100%" bgcolor="{background}" style="margin: 12px 0 8px 0"><tr>'
        f'<td style="padding: 10px; color: {ink}; font-size: {points}pt"><b>{body}</b></td></tr></table>'
    )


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


def escaped(text: object) -> str:
    return html.escape(visible(str(text)))
