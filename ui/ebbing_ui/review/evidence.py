"""A proposal in full, beside what it rests on."""

import json

from PySide6.QtWidgets import QVBoxLayout, QWidget

from ebbing.inspection.detail import Detail, PinState
from ebbing.model.display import counted, hidden_count
from ebbing.model.memory import Memory
from ebbing.model.terms import Origin
from ebbing.model.words import strings_in
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import STRETCH, Card, Label, column, empty, fill, heading, paragraph, rule
from ebbing_ui.widgets.facts import Fact, Facts
from ebbing_ui.widgets.memory_facts import memory_pills, provenance_facts
from ebbing_ui.widgets.pills import Pills
from ebbing_ui.widgets.text_block import TextBlock

_EXCERPT_CHARACTERS = 2_000


class Evidence(QWidget):
    """The proposal itself is never shortened, since confirming signs every byte of it."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.text = TextBlock(scale=1.25)
        self.warnings = paragraph(tone="amber")
        self.facts = Facts()
        self._pills = Pills(theme)
        self._grounds = column()
        parts = (self._pills, self.text, self.warnings, rule(), self.facts, rule(), heading("What it rests on"))
        fill(QVBoxLayout(self), *parts, self._grounds, STRETCH, gap=14, margin=20)

    def show_detail(self, detail: Detail | None) -> None:
        empty(self._grounds)
        self.text.say(detail.memory.text if detail else "")
        self.warnings.say("\n".join(_warnings(detail)) if detail else "")
        self.warnings.setVisible(bool(self.warnings.text()))
        self.facts.show_facts(_facts(detail) if detail else [])
        if detail is None:
            return
        self._pills.show_pills(memory_pills(detail.memory))
        grounds = [*map(_parent, detail.parents), *map(_source, detail.pins)]
        for ground in grounds or [paragraph("It cites no other memory and no source.")]:
            self._grounds.addWidget(ground)


def _warnings(detail: Detail) -> list[str]:
    memory = detail.memory
    hidden = max(hidden_count(memory.text), sum(map(hidden_count, strings_in(dict(memory.fields)))))
    applying = (
        (hidden, f"It holds {counted(hidden, 'invisible character')}, shown here in ⟦brackets⟧."),
        (any(parent.origin is Origin.UNTRUSTED for parent in detail.parents), "It derives from untrusted input."),
        (any(pin.changed for pin in detail.pins), "Its source has changed since, so it cannot be confirmed."),
    )
    return [f"⚠ {warning}" for applies, warning in applying if applies]


def _facts(detail: Detail) -> list[Fact]:
    memory = detail.memory
    # A field is left out only if the text above already shows every word of it.
    fields = {name: value for name, value in memory.fields.items() if not _is_shown(value, memory.text)}
    return [
        Fact("Proposed", phrases.date_and_time(memory.created)),
        *provenance_facts(detail),
        *([Fact("Expires", phrases.date(memory.expires))] if memory.expires else []),
        *(
            Fact(
                name.replace("_", " ").capitalize(),
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
            )
            for name, value in fields.items()
        ),
    ]


def _is_shown(value: object, text: str) -> bool:
    return all(isinstance(part, str) and part in text for part in (value if isinstance(value, list) else [value]))


def _parent(memory: Memory) -> QWidget:
    caption = f"{memory.origin.capitalize()} {memory.kind}, {memory.status}, written {phrases.date(memory.created)}"
    return _ground(caption, phrases.tone_of(memory.origin), memory.text)


def _source(pin: PinState) -> QWidget:
    text = pin.pinned_text or "The store has no text for this version."
    if pin.changed and pin.current:
        text += f"\n\nNow, in version {pin.current.version}: {pin.current.text or 'no text'}"
    return _ground(f"Source {pin.name}, version {pin.pinned}", "red" if pin.changed else "violet", text)


def _ground(caption: str, tone: str, text: str) -> QWidget:
    excerpt = text if len(text) <= _EXCERPT_CHARACTERS else text[:_EXCERPT_CHARACTERS] + "…"
    return Card(Label(caption, tone, scale=0.9, wrap=True), TextBlock(excerpt), margin=12, gap=4, name="inset")
