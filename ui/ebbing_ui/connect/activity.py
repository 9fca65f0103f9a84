"""Overview's card of what agents are doing."""

from PySide6.QtGui import QShowEvent

from ebbing.inspection.activity import Activity, recent_activity
from ebbing.inspection.log import LogEntry
from ebbing.model.moments import DAY
from ebbing_ui.connect.dialog import offer_connection
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import Card, ShortLabel, button, heading, holder, row
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

_ROWS_IN_SIGHT = 3


class ActivityCard(Card):
    """It follows the scope and the present, whatever the search and the date."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.summary = ShortLabel(tone="muted")
        self.connect_button = button(
            "Connect an agent…", lambda: offer_connection(self, workspace), role="flat", tone="accent"
        )
        columns = [
            Column("", 9, self._time_cell),
            Column("", 12, lambda _, entry: Cell(entry.who)),
            Column("", 18, lambda _, entry: Cell(entry.what, "muted")),
            Column("", 0, lambda _, entry: Cell(entry.about)),
        ]
        self.table = Table(workspace, "What agents did last", columns)
        self.table.setFixedHeight(_ROWS_IN_SIGHT * self.table.verticalHeader().defaultSectionSize())
        self.table.empty_state.explain("No agent has been here lately")
        self.table.opened.connect(lambda place: workspace.show_entry(self.table.rows.fetched(place)))
        title = row(heading("Live activity"), self.summary, self.connect_button, gap=12)
        title.setStretch(1, 1)
        top = holder(title)
        top.setContentsMargins(15, 8, 8, 4)
        super().__init__(top, self.table, margin=1, gap=0)
        workspace.sight_changed.connect(self._refresh)
        if workspace.visit:  # no agent writes to the copy that is on show
            self.hide()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if self.isVisible():
            scope = self._workspace.lens.scope
            self._workspace.read(self, lambda reading: recent_activity(reading, scope), self._show)

    def _show(self, activity: Activity) -> None:
        self.summary.say("● " * activity.live + activity.summary, "green" if activity.live else "muted")
        self.table.rows.show_rows(activity.latest)

    def _time_cell(self, _: int, entry: LogEntry) -> Cell:
        today = abs(self._workspace.engine.now() - entry.at) < DAY
        return Cell(f"{phrases.local(entry.at):%H:%M:%S}" if today else phrases.day(entry.at), "muted")
