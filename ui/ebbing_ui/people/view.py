"""Whom the store knows about, and where every action on a person starts."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit

from ebbing.model.display import counted
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError
from ebbing.service.people import KnownPerson, PeopleDirectory, filter_people
from ebbing.service.view_state import ViewState
from ebbing_ui.people import dialogs
from ebbing_ui.people.pane import PersonPane
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import Label, button
from ebbing_ui.widgets.layouts import STRETCH, Card, holder, row, rule
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.view import UnfilteredView

_MOST_MERGED = 20
_REFRESH_MS = 1_000
_ADVICE = "People come from tags, requests and holds, and from the full names, addresses and numbers in memories."


class PeopleView(UnfilteredView):
    title = "People"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.listed: list[KnownPerson] = []
        self._directory, self._everyone = PeopleDirectory(), list[KnownPerson]()
        self._seq = -1  # the event at which everyone was read
        self._chosen: list[str] = []  # by name, since places change as agents write
        self.search = QLineEdit(placeholderText="Find a name, address or number", clearButtonEnabled=True)
        self.search.setAccessibleName("Find a person")
        self.search.textEdited.connect(self._list)
        self.special = QCheckBox("Special categories")
        self.special.clicked.connect(self._list)
        columns = [
            Column("Person", 0, lambda _, person: _name_cell(person)),
            Column("Memories", 9, lambda _, person: Cell(f"{len(person.numbers):,}")),
            Column("Sensitive", 13, lambda _, person: _sensitivity_cell(person)),
            Column("Privacy", 12, lambda _, person: _privacy_cell(person)),
        ]
        self.table = Table(workspace, "People", columns, two_lines=True, most=_MOST_MERGED)
        self.table.chosen.connect(lambda places: self._choose([self.listed[place].name for place in places]))
        self.search.returnPressed.connect(self.table.setFocus)
        self.pane = PersonPane(workspace)
        self.table.opened.connect(self.pane.find_button.click)
        self.table.empty_state.explain("Looking for people…")
        self.count = Label(tone="muted")
        self.merge = button("Merge", self._merge, hint="Select several with Ctrl or Shift, if they are one person")
        self.merge.setVisible(not workspace.store.is_external)
        above, below = row(self.search, self.special, gap=10), row(self.count, STRETCH, self.merge)
        listing = Card(holder(above, margin=12), self.table, rule(), holder(below, margin=12), margin=1, gap=0)
        self.arrange(self.split("people", Qt.Orientation.Horizontal, (listing, 600), (self.pane, 600)))
        self._choose([])

    def refresh(self, view_state: ViewState) -> None:
        if view_state.seq != self._seq:
            self.workspace.tasks.throttle(_REFRESH_MS if self.listed else 0, self, self._read)

    def forget(self) -> None:
        self._directory, self._everyone, self._seq, self.listed = PeopleDirectory(), [], -1, []
        if not self.workspace.only_swept:
            self.search.setText("")
            self._chosen = []
        self.table.empty_state.explain("Looking for people…")
        self.count.say("")
        self.pane.show_person(None)

    def take_focus(self) -> None:
        self.search.setFocus()

    def _read(self) -> None:
        directory, view_state, progress = self._directory, self.workspace.view_state, self.workspace.tasks.checkpoint
        store, seq = self.workspace.store, view_state.seq if view_state else -1

        def show(people: list[KnownPerson]) -> None:
            if directory is self._directory:  # or it may hold a name that has been erased since
                self._everyone, self._seq = people, seq
                self._list()

        self.workspace.tasks.ask(self, lambda: directory.people(store, progress), show, self._fail)

    def _fail(self, error: EbbingError) -> None:
        self.table.empty_state.explain("The list was not made", str(error), ("Try again", self._read))
        if self.listed:
            self.workspace.warn(error)

    def _list(self) -> None:
        everyone, typed = self._everyone, self.search.text().strip()
        found = filter_people(everyone, typed)
        self.listed = [person for person in found if person.has_special_category] if self.special.isChecked() else found
        if typed and self._seq >= 0:
            search = ("Search the memories", lambda: self.workspace.person_requested.emit([typed], ""))
            self.table.empty_state.explain("Nobody in this list matches", "They may be mentioned even so.", search)
        elif self._seq >= 0:
            self.table.empty_state.explain("Nobody matches" if everyone else "Nobody was found", _ADVICE)
        self.table.rows.show_rows(self.listed)
        total = counted(len(everyone), "person", "people")
        self.count.say(total if len(self.listed) == len(everyone) else f"{len(self.listed):,} of {total}")
        places = {name: place for place, person in enumerate(self.listed) for name in person.names}
        chosen = list(dict.fromkeys(places[name] for name in self._chosen if name in places)) or [0][: len(places)]
        self.table.select_keys(chosen, reveal=False)
        self._choose([self.listed[place].name for place in chosen])

    def _choose(self, names: list[str]) -> None:
        self._chosen = names
        self.merge.setText(f"Merge these {len(names)}" if len(names) > 1 else "Merge")
        self.merge.setEnabled(len(names) > 1 and self.workspace.may(Action.PEOPLE_MERGED))
        self.pane.show_person(next((person for person in self.listed if [person.name] == names[:1]), None))

    def _merge(self) -> None:
        dialogs.merge(self.workspace, self._chosen)


def _name_cell(person: KnownPerson) -> Cell:
    caption = f"also {', '.join(person.aliases)}" if person.aliases else ", ".join(person.sources)
    return Cell(person.name, caption=caption + (" · merge?" if person.suggestions else ""))


def _sensitivity_cell(person: KnownPerson) -> Cell:
    subjects = list(person.sensitivity)
    tone = "red" if person.has_special_category else "amber"
    return Cell(subjects[0], tone, caption=", ".join(subjects[1:])) if subjects else Cell("")


def _privacy_cell(person: KnownPerson) -> Cell:
    marks = [
        *(("open request", "accent") for request in person.requests if request.is_open),
        *(("on hold", "amber") if order.is_hold else ("restricted", "violet") for order in person.orders),
        *(("past request", "muted") for request in person.requests if not request.is_open),
    ]
    marks = list(dict.fromkeys(marks))
    return Cell(*marks[0], caption=", ".join(text for text, _ in marks[1:])) if marks else Cell("")
