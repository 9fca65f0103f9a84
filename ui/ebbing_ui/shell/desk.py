"""Everything on screen while one store is open."""

from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from ebbing.engine.engine import Engine
from ebbing_ui.audit.view import AuditView
from ebbing_ui.connect.dialog import offer_connection
from ebbing_ui.erasure.behind import BehindBar
from ebbing_ui.erasure.view import ErasureView
from ebbing_ui.health.view import HealthView
from ebbing_ui.in_place.view import InPlaceView
from ebbing_ui.lab.view import LabView
from ebbing_ui.memories.view import MemoriesView
from ebbing_ui.overview.view import OverviewView
from ebbing_ui.policy.view import PolicyView
from ebbing_ui.provenance.view import ProvenanceView
from ebbing_ui.recall.view import RecallView
from ebbing_ui.review.view import ReviewView
from ebbing_ui.shell.sidebar import Sidebar
from ebbing_ui.shell.status_line import StatusLine
from ebbing_ui.shell.top_bar import TopBar
from ebbing_ui.state.preferences import Preferences
from ebbing_ui.state.theme import Theme
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.transfer.questions import ExportQuestion
from ebbing_ui.visit.bar import VisitBar
from ebbing_ui.visit.views import AssumptionsView, OwnDatesView, UnreviewedView
from ebbing_ui.what_if.view import WhatIfView
from ebbing_ui.widgets.basics import column, fill, row
from ebbing_ui.widgets.dialogs import Question
from ebbing_ui.widgets.table_model import PagedModel
from ebbing_ui.widgets.view import View

# In the order of the sidebar, with the keys that go to each.
VIEWS: dict[type[View], str] = {
    OverviewView: "Ctrl+1",
    MemoriesView: "Ctrl+2",
    ReviewView: "Ctrl+3",
    ProvenanceView: "Ctrl+4",
    RecallView: "Ctrl+5",
    ErasureView: "Ctrl+6",
    LabView: "Ctrl+7",
    AuditView: "Ctrl+8",
    PolicyView: "Ctrl+9",
    WhatIfView: "Ctrl+D",
    HealthView: "Ctrl+0",
}
# Another product's store gets these in place of the views with the same titles.
_FOR_VISITS: dict[str, type[View]] = {
    view.title: view for view in (UnreviewedView, OwnDatesView, AssumptionsView, InPlaceView)
}


class Desk(QWidget):
    def __init__(self, engine: Engine, theme: Theme, preferences: Preferences) -> None:
        super().__init__()
        self.workspace = Workspace(engine, theme, preferences, self)
        self.sidebar = Sidebar(theme, list(VIEWS), self.show_view)
        self.top_bar = TopBar(self.workspace)
        self.status_line = StatusLine(self.workspace)
        self._views: dict[str, View] = {}
        self._stack = QStackedWidget()
        visit = self.workspace.visit
        self.visit_bar = VisitBar(self.workspace, visit) if visit else None
        self._kinds = {view.title: view for view in VIEWS} | (_FOR_VISITS if visit else {})
        self.behind_bar = BehindBar(self.workspace)
        bars = (self.top_bar, self.behind_bar, *([self.visit_bar] if self.visit_bar else []))
        main = row(self.sidebar, column(*bars, self._stack, gap=0), gap=0)
        fill(QVBoxLayout(self), main, self.status_line, gap=0)
        self.workspace.view_requested.connect(self.show_view)
        self.workspace.erasure_requested.connect(self._preview_erasure)
        self.workspace.sight_changed.connect(self._show_badges)
        self.workspace.erased.connect(self._close_questions)
        self.view: View = self.show_view(OverviewView.title)
        self.top_bar.scope.closed.connect(lambda: self.view.take_focus())

    @property
    def settled(self) -> bool:
        """Nothing is being worked out or waiting to be drawn."""
        return self.workspace.tasks.idle and all(model.settled for model in self.findChildren(PagedModel))

    def show_view(self, title: str) -> View:
        """A view is built when it is first shown, so that the window opens sooner."""
        if title not in self._views:
            self._views[title] = self._kinds[title](self.workspace)
            self._stack.addWidget(self._views[title])
        self.view = self._views[title]
        self._stack.setCurrentWidget(self.view)
        self.sidebar.buttons[title].setChecked(True)
        self.top_bar.govern(self.view)
        self.view.take_focus()
        return self.view

    def focus_search(self) -> None:
        if not self.view.follows_search_and_date:
            self.show_view(MemoriesView.title)
        self.top_bar.search.setFocus()
        self.top_bar.search.selectAll()

    def offer_connection(self) -> None:
        offer_connection(self, self.workspace)

    def offer_export(self) -> None:
        ExportQuestion(self, self.workspace).open_to_export()

    def _preview_erasure(self, memory_id: str) -> None:
        view = self.show_view(ErasureView.title)
        assert isinstance(view, ErasureView | InPlaceView)
        view.preview_memory(memory_id)

    def _close_questions(self) -> None:
        """They may quote what was erased."""
        for question in self.findChildren(Question):
            question.reject()

    def _show_badges(self) -> None:
        if (sight := self.workspace.sight) and not self.workspace.visit:
            self.sidebar.buttons[ReviewView.title].show_badge(sight.queue.waiting, "amber")
            urgent = sight.unfinished_erasures + sight.requests.overdue
            waiting = sight.unfinished_erasures + sight.requests.open
            self.sidebar.buttons[ErasureView.title].show_badge(waiting, "red" if urgent else "amber")
