"""One person: their names, what is held about them, and what can be done."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtWidgets import QBoxLayout, QPushButton

from ebbing.model.display import memories_counted, one_line, upper_first
from ebbing.model.enums import Action
from ebbing.service.memories import get_memories
from ebbing.service.people import SENSITIVITY_NOTE, KnownPerson
from ebbing_ui.people import dialogs
from ebbing_ui.privacy.access_draft import ask_for_report
from ebbing_ui.privacy.pages import SearchPurpose
from ebbing_ui.privacy.request_dialogs import ask_to_enter
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import ElidedLabel, EmptyState, Label, button, font, paragraph, tooltip
from ebbing_ui.widgets.layouts import STRETCH, Card, clear_layout, column, holder, row, rule, scrolling, stacked
from ebbing_ui.widgets.memory_cells import status_cell
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.text_blocks import Fact, FactList

_MOST_CHOSEN = 200


class PersonPane(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(margin=1)
        self.person: KnownPerson | None = None
        self._workspace, self._numbers = workspace, list[int]()
        self._lines_key: object = None
        self.title, self.facts, self._lines = ElidedLabel(), FactList(), column(gap=4)
        self.title.setFont(font(1.15, bold=True))
        self.facts.setToolTip(tooltip(SENSITIVITY_NOTE))
        columns = [
            Column("Memory", 0, lambda _, memory: Cell(memory.text)),
            Column("Status", 12, lambda _, memory: status_cell(memory)),
        ]
        self.memories = Table(workspace, "Their memories", columns, most=_MOST_CHOSEN)
        self.memories.chosen.connect(self._choose)
        self.memories.opened.connect(lambda place: workspace.show_memory(int(self.memories.rows.keys[place])))
        self.memories.empty_state.explain("No memory has these names")

        self.add_name = self._person_button("Add a name…", partial(dialogs.ask_to_add, self, workspace))
        self.split = self._person_button("Split…", self._ask_to_split, "A name that is someone else's, or a namesake")
        self.request = self._person_button("Request…", self._ask_to_enter, "Enter a request from this person")
        self.find_button = self._search_button("Find", SearchPurpose.ANY, "With what may be theirs", "primary")
        self.report = self._search_button("Access report", SearchPurpose.ACCESS, "Preview what a report would hold")
        self.restrict = self._search_button(
            "Restrict", SearchPurpose.RESTRICT, "Preview what would be kept from agents"
        )
        self.hold = self._search_button(
            "Hold", SearchPurpose.HOLD, "Preview what would be kept from erasures and sweeps"
        )
        self.erase = self._search_button("Erase", SearchPurpose.ERASE, "Preview what would be erased")
        for widget in (self.add_name, self.split, self.request, self.restrict, self.hold):
            widget.setHidden(workspace.store.is_external)
        top = row(self.title, self.add_name, self.split, gap=6, stretch=(1,))
        actions = row(self.find_button, self.request, STRETCH, self.report, self.restrict, self.hold, self.erase, gap=6)
        details = scrolling(holder(top, self.facts, self._lines, STRETCH, gap=10, margin=14))
        page = column(details, rule(), self.memories, rule(), holder(actions, margin=12), gap=0, stretch=(1, 0, 1))
        self._pages = stacked(EmptyState("Nobody is chosen"), holder(page))
        self.body.addWidget(self._pages)

    def show_person(self, person: KnownPerson | None) -> None:
        before, self.person, may = self.person, person, self._workspace.may
        self._pages.setCurrentIndex(int(person is not None))
        self.title.say(person.name if person else "")
        self.facts.show_facts([fact for fact in _facts(person) if fact.value] if person else [])
        if not (person and before and person.name == before.name):
            self._numbers = []
            self.memories.select_keys([])
            self.memories.rows.clear()
            self.memories.scrollToTop()
        if person:
            self.memories.rows.show_keys(np.array(person.numbers, np.int64), get_memories)
        for widget in (self.add_name, self.split, self.request, self.restrict, self.hold):
            widget.setEnabled(may(Action.PEOPLE_MERGED))
        # Made afresh only when they differ, or an agent's write would take a button from under the pointer.
        if (lines_key := person and (person.name, person.suggestions, person.changes)) != self._lines_key:
            self._lines_key = lines_key
            clear_layout(self._lines)
            if person:
                self._add_lines(person)

    def _add_lines(self, person: KnownPerson) -> None:
        workspace, lines = self._workspace, self._lines
        if person.suggestions:
            lines.addWidget(Label("The same person?", bold=True))
        for name, why in person.suggestions:
            merge = partial(dialogs.merge, workspace, [person.name, name])
            decline = partial(dialogs.mark_different, workspace, person.name, name)
            lines.addLayout(self._line(f"{one_line(name, 80)}: {why}", button("Merge", merge), button("No", decline)))
        if person.changes:
            lines.addWidget(Label("Decided", bold=True))
        for change in person.changes:
            take_back = button("Take back", partial(dialogs.take_back, workspace, change))
            lines.addLayout(self._line(f"{change.title}: {one_line(change.summary)}", take_back))

    def _line(self, text: str, *buttons: QPushButton) -> QBoxLayout:
        line = row(paragraph(text, ""), *buttons, gap=6, stretch=(1,))
        for each in buttons:
            each.setAccessibleDescription(text)
            each.setEnabled(self._workspace.may(Action.PEOPLE_MERGED))
            each.setHidden(self._workspace.store.is_external)
        return line

    def _search_button(self, title: str, purpose: SearchPurpose, hint: str, role: str = "") -> QPushButton:
        def start() -> None:
            if self.person and self._workspace.store.is_external and purpose is SearchPurpose.ACCESS:
                ask_for_report(self, self._workspace, self.person.selector, None, lambda: None)
            elif self.person:
                self._workspace.person_requested.emit(list(self.person.names), purpose)

        return button(title, start, role=role, hint=hint)

    def _choose(self, numbers: list[int]) -> None:
        self._numbers = list(numbers)

    def _person_button(self, title: str, action: Callable[[KnownPerson], object], hint: str = "") -> QPushButton:
        return button(title, lambda: self.person and action(self.person), hint=hint)

    def _ask_to_split(self, person: KnownPerson) -> None:
        dialogs.ask_to_split(self, self._workspace, person, self._numbers)

    def _ask_to_enter(self, person: KnownPerson) -> None:
        ask_to_enter(self, self._workspace, lambda _: None, names=tuple(person.names))


def _facts(person: KnownPerson) -> list[Fact]:
    sensitive = ", ".join(f"{subject} in {count:,}" for subject, count in person.sensitivity.items())
    caveat = " (spotted by words; they may be about someone else)" * person.has_special_category
    return [
        Fact("Known as", "\n".join(f"{name} ({', '.join(sources)})" for name, sources in person.names.items())),
        Fact("Named in", memories_counted(len(person.numbers))),
        Fact("Sensitive", sensitive + caveat, "red" if person.has_special_category else ""),
        Fact("Privacy", "\n".join(map(upper_first, person.privacy_notes))),
    ]
