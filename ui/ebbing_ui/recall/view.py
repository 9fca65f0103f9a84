from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QButtonGroup, QStackedWidget

from ebbing.model.search_filter import SearchFilter
from ebbing.recall import log
from ebbing_ui.recall.embedding_bar import EmbeddingBar
from ebbing_ui.recall.log_page import LogPage
from ebbing_ui.recall.query_page import QueryPage
from ebbing_ui.state.workspace import ViewState, Workspace
from ebbing_ui.widgets.basics import button, holder, row
from ebbing_ui.widgets.view import View

_POLL_MS = 700


class RecallView(View):
    title = "Recall"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.trial, self.log = QueryPage(workspace), LogPage(workspace, self._ask_again)
        self.hits, self.withheld = self.trial.hits, self.trial.withheld
        self.embedding = EmbeddingBar(workspace)
        self.embedding.changed.connect(self._refresh_if_shown)
        self._newest = 0
        self._pages = QStackedWidget()
        self.tabs = [
            button("Try a query", lambda: self._turn_to(0)),
            button("Agents' recalls", lambda: self._turn_to(1)),
        ]
        group = QButtonGroup(self)
        for tab in self.tabs:
            tab.setCheckable(True)
            group.addButton(tab)
        pages: dict[str, QueryPage | LogPage] = {"recall": self.trial, "recall_log": self.log}
        for name, page in pages.items():
            self._pages.addWidget(self.split(name, Qt.Orientation.Horizontal, (page.lists, 800), (page.side, 420)))
        self.tabs[0].setChecked(True)
        line = row(*self.tabs, self.embedding)
        line.insertSpacing(2, 12)
        line.setStretchFactor(self.embedding, 1)
        top = holder(line)
        self.arrange(top, self._pages).setStretch(1, 1)
        if workspace.visit:  # no agent asks Ebbing about another product's store, and nothing is written to it
            top.hide()
        else:
            timer = QTimer(self, interval=_POLL_MS)
            timer.timeout.connect(self._poll)
            timer.start()

    def refresh(self, view_state: ViewState) -> None:
        (self.log if self._pages.currentIndex() else self.trial).refresh(view_state.frame)
        self.embedding.refresh(view_state)

    def forget(self) -> None:
        for part in (self.trial, self.log, self.embedding):
            part.forget()

    def _turn_to(self, place: int) -> None:
        self.tabs[place].setChecked(True)
        self._pages.setCurrentIndex(place)
        self._refresh_if_shown()

    def _ask_again(self, recall: log.Recall) -> None:
        self.workspace.set_filter(scope=recall.scope, filter=SearchFilter(recall.query), at=None)
        self._turn_to(0)

    def _poll(self) -> None:
        """Vectors, and recalls that reinforce nothing, add no event for the workspace to notice."""
        if self.isVisible():
            self.embedding.tick()
            if self._pages.currentIndex():
                self.workspace.read("recall log", log.newest, self._notice_recalls)

    def _notice_recalls(self, newest: int) -> None:
        if newest != self._newest:
            self._newest = newest
            self._refresh_if_shown()
