"""An access report as a page for the requester, without Ebbing's terms."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from ebbing.model.display import counted, listed, long_date, upper_first, visible
from ebbing.model.words import strings_in
from ebbing.privacy.access.collection import STAFF, is_in_text, plain_value
from ebbing.privacy.access.draft import REMOVED, SOMEONE_ELSE, AccessDraft, ItemPart
from ebbing.privacy.pages import bullets, facts, lines, page, styled

DO_NOT_SEND = "Draft: the requester's identity has not been checked. Do not send."

_INTRODUCTION = (
    "We use AI assistants: computer programs that help with our work, and keep notes to remember things. This is a "
    "copy of what they have noted about you, under Articles 15 and 20 of the General Data Protection Regulation (GDPR)."
)
_RIGHTS = (
    "You can ask us to correct anything that is wrong or incomplete.",
    "You can ask us to erase your data, or to stop using it while we keep it.",
    "You can object to our use of it. Where we rely on your consent, you can withdraw that at any time.",
    "You can ask for a copy in a form that other programs can read.",
)
_RECORDS = {
    "review note": "A comment by our staff",
    "deleted notes": "Deleted notes",
    "search by an AI assistant": "A search by an AI assistant",
    "action that an AI assistant asked to take": "An action that an AI assistant asked to take",
}
# Ordinary writing needs these, so they are not spelled out as other invisible characters are.
_HARMLESS = re.compile("([\t\u200c\u200d\u200e\u200f])")


def access_page(report: Mapping[str, Any]) -> str:
    ours, notes, records = report["organisation"], report["memories"], report["other_records"]
    about = {
        "Prepared for": ", ".join(report["names"]),
        "Date": _day(report["made_at"]),
        "Our reference": report["reference"],
        "Responsible for your data": ours["name"],
        "Contact": ours["contact"],
        "Data protection officer": ours["officer"],
    }
    why = _given({"What we use it for": ours["purposes"], "Our legal basis": ours["legal_basis"]})
    left_out = [f"{counted(entry['count'], 'item')} that {entry['why']}." for entry in report["withheld"]]
    said = (text for entry in (notes, records) for text in strings_in(entry))
    is_masked = any(SOMEONE_ELSE in text or REMOVED in text for text in said)
    nothing = "We can show you no notes, for the reasons below." if left_out else "We found no notes about you."
    return page(
        "The personal data that we hold about you",
        _INTRODUCTION,
        f'<p style="color: #a12019; font-size: 12pt"><b>{DO_NOT_SEND}</b></p>' * (report["identity_checked"] is False),
        facts(_given(about)),
        *(["<h2>Why we hold it</h2>", facts(why)] if why else []),
        f"<h2>What we hold{': ' + counted(len(notes), 'note') if notes else ''}</h2>",
        lines(["With each note, we say where it came from and how long we keep it." if notes else nothing]),
        lines([report["masking"]] * is_masked),
        *(_note(entry, f"Note {place}") for place, entry in enumerate(notes, 1)),
        *(["<h2>Other records that mention you</h2>", *map(_record, records)] if records else []),
        *(["<h2>What we have left out</h2>", bullets(left_out)] if left_out else []),
        "<h2>Who has received it</h2>",
        lines(_recipients(report)),
        "<h2>Your rights</h2>",
        bullets(_rights(ours)),
    )


def item_page(draft: AccessDraft, id_: int) -> str:
    """One item as the report would show it, whether it is ticked or not."""
    part, entry = draft.found[id_].part, draft.entry(id_)
    show = {ItemPart.MEMORY: _note, ItemPart.RECORD: _record, ItemPart.WORDING: _wording, ItemPart.DETAIL: _details}
    return styled(show[part](entry))


def item_lines(draft: AccessDraft, id_: int) -> list[str]:
    """The same, as plain text."""
    paragraphs = re.findall("<p .*?</p>", item_page(draft, id_), re.DOTALL)
    return [html.unescape(re.sub("<[^>]*>", "", paragraph)) for paragraph in paragraphs]


def _note(entry: Mapping[str, Any], title: str = "Note") -> str:
    made = f", made on {_day(entry['created'])}" if entry["created"] else ""
    unsaid = {name: value for name, value in entry["fields"].items() if not is_in_text(value, entry["text"])}
    given = [_recipient(name) for name in entry["recipients"]]
    about = (_origin(entry), entry["retention"], f"It was given to {listed(given)}." if given else "")
    return "".join(
        [
            _heading(f"{title}{made}"),
            _quoted(entry["text"]),
            _details(unsaid),
            *map(_wording, entry["earlier_wordings"]),
            _muted(" ".join(filter(None, about))),
        ]
    )


def _origin(entry: Mapping[str, Any]) -> str:
    source = entry["source"]
    if source["imported_from"]:
        origin = "Copied from another of our systems"
    elif source["written_by"] is None:
        origin = "Kept by an AI assistant in another of our systems, which does not record more about its origin"
    else:
        origin = f"Written by {STAFF if source['written_by'] == STAFF else _assistant(source['written_by'])}"
    bases = [f"the document {_name(document)}" for document in source["documents"]]
    bases += [f"{counted(len(source['derived_from']), 'other note')} in this report"] * bool(source["derived_from"])
    origin += f" while handling {_name(source['request'])}" if source["request"] else ""
    origin += f", from {listed(bases)}" if bases else ""
    return f"{origin}." + (f" It is in our records for {_name(entry['scope'])}." if entry["scope"] else "")


def _details(fields: Mapping[str, Any]) -> str:
    titles = {"imported": "Details from the other system"}
    return "".join(
        _muted(f"{titles.get(name) or 'Also noted, as ' + _name(name.replace('_', ' '))}:")
        + _quoted(plain_value(value))
        for name, value in fields.items()
    )


def _wording(earlier: Mapping[str, Any]) -> str:
    made = f", of {_day(earlier['at'])}" if earlier["at"] else ""
    return _muted(f"An earlier version{made}:") + _quoted(earlier["text"])


def _record(entry: Mapping[str, Any]) -> str:
    kind = entry["kind"]
    title = f"From the document {_name(kind[9:])}" if kind.startswith("document ") else upper_first(kind)
    return _heading(_RECORDS.get(kind, title)) + _quoted(entry["text"])


def _recipients(report: Mapping[str, Any]) -> list[str]:
    sentences = [
        f"{counted(entry['memories'], 'note')} went to {_recipient(entry['name'])}"
        + (f", most recently on {_day(entry['last'])}." if entry["kind"] == "agent" else ".")
        for entry in report["recipients"]
    ]
    others = report["organisation"]["recipients"]
    none = "We have no record that an AI assistant has looked up the notes above, or that they were copied to a file."
    sentences = sentences or [none] * bool(report["memories"])
    return (
        [*sentences, f"We share data with: {others}"] if others else sentences or ["There is nothing to report here."]
    )


def _recipient(name: str) -> str:
    if export := re.fullmatch(r"export of (\d{4}-\d\d-\d\d)", name):
        return f"a file that we made on {_day(export[1])}"
    return _assistant(name)


def _rights(ours: Mapping[str, Any]) -> Iterator[str]:
    yield from _RIGHTS
    contact = ", ".join((ours["contact"] or "").splitlines())
    yield f"To do any of this, contact us: {contact}" if contact else "To do any of this, contact us."
    authority = f" Ours is {ours['authority'].rstrip('.')}." if ours["authority"] else ""
    yield f"You can complain to a data protection authority, such as the one where you live or work.{authority}"


def _assistant(name: str) -> str:
    return "one of our AI assistants" if name == SOMEONE_ELSE else f"the AI assistant that we call {_name(name)}"


def _name(label: str) -> str:
    return label if label in (SOMEONE_ELSE, REMOVED) else f"“{label}”"


def _given(rows: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(title, text) for title, text in rows.items() if text]


def _day(iso: str) -> str:
    return long_date(datetime.fromisoformat(iso))


def _heading(text: str) -> str:
    return f'<p style="margin: 12px 0 2px 0"><b>{_escaped(text)}</b></p>'


def _muted(text: str) -> str:
    return f'<p class="muted text">{_escaped(text)}</p>'


def _quoted(text: str) -> str:
    """Each line runs in the direction of its script, which Qt does not work out by itself."""
    return "".join(
        f'<p class="quoted" dir="{_direction(line)}">{_escaped(line) or "&nbsp;"}</p>' for line in text.splitlines()
    )


def _direction(characters: Iterable[str]) -> str:
    kinds = [unicodedata.bidirectional(character) for character in characters]
    return "rtl" if kinds.count("R") + kinds.count("AL") > kinds.count("L") else "ltr"


def _escaped(text: str) -> str:
    return html.escape("".join(part if odd % 2 else visible(part) for odd, part in enumerate(_HARMLESS.split(text))))
