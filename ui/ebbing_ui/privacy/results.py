"""The list of what was found in an Ebbing store, in which the officer decides, unticks or redacts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ebbing.model.display import one_line
from ebbing.model.enums import Integrity
from ebbing.model.memory import Memory
from ebbing.service.erasure import (
    Choices,
    EntryPreview,
    ErasurePreview,
    Fate,
    MatchReason,
    SideRecordKind,
    check_wording,
    previewed_memories,
)
from ebbing.service.stores import OpenStore
from ebbing_ui.privacy.mention_table import NOT_THEIRS, UNDECIDED, MentionTable
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import Label, button, named, paragraph
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.layouts import STRETCH, Card, clear_layout, column, holder, row, scrolling
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.text_blocks import TextBlock

_FATES = {
    Fate.ERASED: ("☑ erase", "red"),
    Fate.REDACTED: ("☑ redact", "violet"),
    Fate.HELD: ("on hold", "amber"),
    Fate.SPARED: ("☐ keep", "muted"),
    Fate.OFFERED: ("☐ keep", "muted"),
}
_INCLUDED, _LEFT_OUT = ("☑ include", "accent"), ("☐ leave out", "muted")
_REDACTING = (
    "The memory stays, with the words below and without its earlier revisions. Strike out whatever else is about the "
    "person; words cannot be added. A confirmation or a grant that it had lapses."
)
_TICKING = (
    "What is certainly theirs is ticked, and you decide what possibly is. Untick or redact a memory that also concerns "
    "someone else."
)
_LONGEST_SHOWN = 2_000


class _EntryRow(NamedTuple):
    entry: EntryPreview
    integrity: Integrity = Integrity.VERIFIED  # a table doubts the store at any other, and entries are not checked here


def _key_of(entry: EntryPreview) -> int:
    return -1 - list(SideRecordKind).index(entry.kind) - len(SideRecordKind) * int(entry.id.partition(":")[2])


def _what(row: Memory | _EntryRow) -> Cell:
    if isinstance(row, _EntryRow):
        return Cell(row.entry.text or row.entry.title, caption=row.entry.title)
    return Cell(row.text, caption=f"{row.status} {row.kind} · {row.scope}")


class ResultTable(MentionTable):
    """A memory's key is its number. Sources, register entries and log entries come last, with negative keys."""

    def __init__(self, workspace: Workspace) -> None:
        self.preview: ErasurePreview | None = None
        self.erasing = True
        self.entries: dict[int, EntryPreview] = {}
        self._proposed: dict[int, Fate] = {}  # for each entry, before the officer chose
        columns = [
            Column("Found", 0, lambda _, row: _what(row)),
            Column("Why", 34, self._why),
            Column("Action", 14, self._action),
        ]
        super().__init__(workspace, "What was found", columns)

    @property
    def current(self) -> tuple[int, Memory] | None:
        key = self.key
        memory = self.rows.fetched(self.currentIndex().row()) if self.preview and key is not None else None
        return (key, memory) if isinstance(memory, Memory) and key is not None else None

    def show_preview(self, preview: ErasurePreview | None) -> None:
        before, self.preview = self.preview, preview
        if preview is None or (before and before.store_id != preview.store_id):
            self.rows.clear()
            self._proposed = {}
        self.entries = entries = {_key_of(each): each for each in preview.entries} if preview and self.erasing else {}
        if preview is None:
            self.show_decisions(None, {})
            return
        plan = preview.plan
        self._proposed |= {
            key: Fate.POSSIBLE if each.if_taken else each.fate
            for key, each in entries.items()
            if each.if_taken or each.id not in plan.selector.choices.entries
        }
        choices = plan.selector.choices
        if judged := [plan.ids[n] for n in plan.possible.keys() & plan.spared if choices.takes(plan.ids[n]) is None]:
            choices = choices.deciding(judged, False)  # in an earlier step of this erasure
        possible = {n: (plan.ids[n], plan.reason(n)) for n in plan.possible}
        self.show_decisions(choices, possible | {key: (0, each.why) for key, each in entries.items() if each.if_taken})

        def fetch(store: OpenStore, keys: list[int]) -> dict[int, Memory | _EntryRow]:
            rows = {key: _EntryRow(entries[key]) for key in keys if key in entries}
            return {**rows, **dict(previewed_memories(store, preview, [key for key in keys if key > 0]))}

        self.rows.show_keys(np.array([*plan.ids, *entries], np.int64), fetch)

    def fate(self, number: int) -> Fate:
        """With the decisions that the preview has yet to catch up with."""
        assert self.preview
        plan, choices = self.preview.plan, self.choices
        if entry := self.entries.get(number):
            fate = Fate(choices.entries.get(entry.id, self._proposed.get(number, entry.fate)))
            if entry.if_taken and fate not in (Fate.POSSIBLE, Fate.SPARED):
                is_refused = entry.is_undecided and plan.selector.choices.entries.get(entry.id) == fate
                return Fate.POSSIBLE if is_refused else entry.if_taken
            return fate
        fate, id_ = plan.fate(number), plan.ids[number]
        if choices is plan.selector.choices or (fate is Fate.OFFERED and id_ not in choices.added):
            return fate
        if id_ in choices.spared or (number in plan.possible and choices.takes(id_) is None):
            return Fate.SPARED if id_ in choices.spared else Fate.POSSIBLE
        return fate if fate is Fate.HELD else Fate.REDACTED if id_ in choices.redacted else Fate.ERASED

    def verdict(self, key: int) -> bool | None:
        if not self.preview or key not in self.entries:
            return super().verdict(key)
        return {Fate.POSSIBLE: None, Fate.SPARED: False}.get(self.fate(key), True)

    def with_verdict(self, keys: list[int], theirs: bool) -> Choices:
        choices = super().with_verdict([key for key in keys if key not in self.entries], theirs)
        fate = Fate.ERASED if theirs else Fate.SPARED
        fates = {self.entries[key].id: str(fate) for key in keys if key in self.entries}
        return replace(choices, entries={**choices.entries, **fates})

    def is_ticked(self, key: int) -> bool:
        return self.fate(key) not in (Fate.SPARED, Fate.OFFERED, Fate.POSSIBLE)

    def with_tick(self, key: int, ticked: bool) -> Choices | None:
        if not self.preview or ticked == self.is_ticked(key) or (self.erasing and self.fate(key) is Fate.HELD):
            return None
        if entry := self.entries.get(key):
            fate = Fate.REDACTED if self._proposed.get(key) is Fate.REDACTED else Fate.ERASED
            return self.choices.with_entry(entry.id, fate if ticked else Fate.SPARED)
        id_, is_offered = self.preview.plan.ids[key], self.preview.plan.why(key) is MatchReason.RECALLED
        # What was only offered goes back to being offered.
        return self.choices.deciding([id_], None if is_offered and not ticked and id_ in self.choices.added else ticked)

    def ask_to_redact(self) -> None:
        """An entry has one redacted wording, so it only changes between that and being erased."""
        if (key := self.key) in self.entries:
            fate = Fate.ERASED if self.fate(key) is Fate.REDACTED else Fate.REDACTED
            self.choose(self.choices.with_entry(self.entries[key].id, fate))
        if not (self.preview and (current := self.current)):
            return
        (number, memory), plan = current, self.preview.plan
        selector, id_ = plan.selector, plan.ids[number]
        words, plain = named("The words that stay", QPlainTextEdit(tabChangesFocus=True)), selector.masked(memory.text)
        words.setPlainText(self.choices.redacted.get(id_) or plain)
        question = Dialog(self, "Redact instead of erasing?", _REDACTING, "Use these words", words)

        def use() -> None:
            is_edited = words.document().isModified() or id_ in self.choices.redacted
            wording = words.toPlainText().strip() if is_edited else plain
            check_wording(selector, id_, memory.text, wording)
            question.accept()
            offered = number in plan.offered
            self.choose(self.choices.taking(id_, offered=offered, wording="" if wording == plain else wording))

        question.ask_and_wait(use)

    def _why(self, number: int, row: object) -> Cell:
        if number in self.entries:
            return self.reason_cell(number) if number in self.possible else Cell(self.entries[number].why, "muted")
        if not self.preview or number not in self.preview.plan.ids:
            return Cell("")
        why, others = self.preview.plan.why(number), self.preview.other_people.others.get(number)
        note = f"also concerns {', '.join(others)}" if others else ""
        if number in self.possible:
            return self.reason_cell(number, note)
        is_indirect = why in (MatchReason.DERIVED, MatchReason.RECALLED)
        return Cell(why, "violet" if is_indirect else "text" if note else "muted", caption=note)

    def _action(self, number: int, row: object) -> Cell:
        if not self.preview or not (number in self.preview.plan.ids or number in self.entries):
            return Cell("")
        fate = self.fate(number)
        if number in self.possible and fate in (Fate.POSSIBLE, Fate.SPARED):
            return UNDECIDED if fate is Fate.POSSIBLE else NOT_THEIRS
        return Cell(*(_FATES[fate] if self.erasing else _INCLUDED if self.is_ticked(number) else _LEFT_OUT), pill=True)


class ResultDetails(Card):
    """The chosen memory in full, and what to know before acting."""

    def __init__(self, table: ResultTable, add_alias: Callable[[str], None]) -> None:
        super().__init__(margin=1)
        self._table, self._add_alias = table, add_alias
        self._shown: ErasurePreview | None = None
        self.text, self.why, self.others = TextBlock(), paragraph(tone="amber"), paragraph(tone="amber")
        self.toggle = button("", table.toggle, hint="Space, or a click on its action, does the same")
        self.redact = button("Redact…", table.ask_to_redact, hint="Keep it, without the person")
        self.title = Label(bold=True, wrap=True)
        self._memory = holder(self.title, self.text, self.why, self.others, row(self.toggle, self.redact, STRETCH))
        self._advice = column(gap=6)
        self.body.addWidget(scrolling(holder(self._memory, self._advice, STRETCH, gap=16, margin=14)))
        self.setMinimumWidth(260)
        for signal in (table.chosen, table.chose, table.rows.dataChanged, table.rows.modelReset):
            signal.connect(self.follow)
        self.follow()

    def follow(self) -> None:
        table, preview = self._table, self._table.preview
        if preview and (current := table.current) and current[0] in preview.plan.ids:
            self._show_memory(preview, *current)
        elif (key := table.key) in table.entries:
            self._show_entry(table.entries[key], table.fate(key))
        else:
            self._say("", "", "", "", "")
        if preview is not self._shown or preview is None:
            self._advise(preview)

    def _show_memory(self, preview: ErasurePreview, number: int, memory: Memory) -> None:
        table, plan, others = self._table, preview.plan, preview.other_people.others.get(number)
        wording, is_held = table.choices.redacted.get(plan.ids[number]), table.fate(number) is Fate.HELD
        text = memory.text if wording is None else wording or plan.selector.masked(memory.text)
        text = text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…"
        why = f"Possibly theirs: {plan.reason(number)}." if number in plan.possible else ""
        self._say("This memory", text, why, "amber", f"It also concerns {', '.join(others)}." if others else "")
        self.toggle.setText("Untick" if table.is_ticked(number) else "Tick")
        self.toggle.setEnabled(not (is_held and table.erasing))
        self.redact.setText("Redact…")
        self.redact.setVisible(table.erasing and bool(plan.selector.names) and not is_held)

    def _show_entry(self, entry: EntryPreview, fate: Fate) -> None:
        stays = f"What stays: {entry.after}" if entry.fate is Fate.REDACTED else ""
        self._say(entry.title, entry.text, stays, "violet", "")
        self.toggle.setText("Tick" if fate in (Fate.SPARED, Fate.POSSIBLE) else "Untick")
        self.toggle.setEnabled(fate is not Fate.HELD or bool(entry.if_taken))
        self.redact.setText("Erase whole" if fate is Fate.REDACTED else "Redact")
        self.redact.setVisible(entry.can_redact and fate is not Fate.HELD)

    def _say(self, title: str, text: str, why: str, tone: str, others: str) -> None:
        self.title.say(title)
        self.text.say(text)
        self.why.say_or_hide(why, tone)
        self.others.say_or_hide(others)
        self._memory.setVisible(bool(title))

    def _advise(self, preview: ErasurePreview | None) -> None:
        self._shown = preview
        clear_layout(self._advice)
        if preview is None:
            self._section("Before anything is changed", _TICKING)
            return
        if aliases := preview.other_people.possible_aliases:
            self._section("Is any of these theirs?", "They appear beside the name. Add one to search for it too.")
            for alias in aliases:
                shown = one_line(alias, 32).replace("&", "&&")
                add = button(f"+ {shown}", partial(self._add_alias, alias), role="flat", tone="accent")
                self._advice.addLayout(row(add, STRETCH))
        if preview.cautions and self._table.erasing:
            self._section("Where the name stays", *preview.cautions)
        self._section("Whom to notify", *(preview.notify or ["No agent has recalled these, and no export holds them."]))

    def _section(self, title: str, *lines: str) -> None:
        parts: list[QWidget] = [Label(title, bold=True), *map(paragraph, lines)]
        if self._advice.count():
            self._advice.addSpacing(10)
        self._advice.addWidget(holder(*parts, gap=6))
