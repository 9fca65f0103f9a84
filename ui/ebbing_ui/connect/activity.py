"""Overview's card of what agents are doing."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSizePolicy

from ebbing.model.enums import Action
from ebbing.model.moments import DAY
from ebbing.service.audit import LogEntry
from ebbing.service.overview import Activity, recent_activity
from ebbing_ui.connect.dialog import offer_connection
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import ElidedLabel, button, heading
from ebbing_ui.widgets.layouts import STRETCH, Card, holder, row
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

_POLL_MS = 3_000


class ActivityCard(Card):
    """It follows the scope and the present, whatever the search and the date."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.summary = ElidedLabel(tone="muted")
        self.connect_button = button("Connect…", lambda: offer_connection(self, workspace), role="flat", tone="accent")
        self.connect_button.setAccessibleName("Connect an agent")
        self.table = Table(workspace, "What agents did last", [Column("", 0, self._cell)], two_lines=True)
        self.table.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.table.empty_state.explain("No agent has been here lately")
        self.table.opened.connect(self._open)
        top = holder(row(heading("Live activity"), STRETCH, self.connect_button), self.summary, gap=0)
        top.setContentsMargins(13, 7, 6, 8)
        super().__init__(top, self.table, margin=1, gap=0, stretch=(0, 1))
        workspace.state_changed.connect(self._refresh)
        timer = QTimer(self)  # a repeated recall changes nothing that the workspace watches
        timer.timeout.connect(self._refresh)
        timer.start(_POLL_MS)
        if workspace.store.is_external:  # no agent writes to the copy that is on show
            self.hide()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        store, scope = self._workspace.store, self._workspace.view_filter.scope
        if self.isVisible():
            self._workspace.tasks.ask(self, lambda: recent_activity(store, scope), self._show)

    def _show(self, activity: Activity) -> None:
        self.summary.say("● " * activity.live + activity.summary, "green" if activity.live else "muted")
        self.table.rows.show_rows(activity.latest)

    def _open(self, place: int) -> None:
        entry = self.table.rows.fetched(place)
        if entry and entry.action == Action.APPROVAL_ASKED:
            self._workspace.view_requested.emit("Review")
        else:
            self._workspace.show_entry(entry)

    def _cell(self, _: int, entry: LogEntry) -> Cell:
        today = abs(self._workspace.store.now() - entry.at) < DAY
        time = f"{phrases.local(entry.at):%H:%M:%S}" if today else phrases.day(entry.at)
        return Cell(entry.about, caption=f"{time} · {entry.who} · {entry.what}")
