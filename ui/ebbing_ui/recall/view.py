from PySide6.QtCore import Qt

from ebbing.model.search_filter import SearchFilter
from ebbing.service.recall import Recall, newest_recall
from ebbing.service.view_state import ViewState
from ebbing_ui.recall.embedding_bar import EmbeddingBar
from ebbing_ui.recall.log_page import LogPage
from ebbing_ui.recall.query_page import QueryPage
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import tab_buttons, timer
from ebbing_ui.widgets.layouts import holder, row, stacked
from ebbing_ui.widgets.view import View

_POLL_MS = 700


class RecallView(View):
    title = "Recall"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.query, self.log = QueryPage(workspace), LogPage(workspace, self._ask_again)
        self.hits, self.withheld = self.query.hits, self.query.withheld
        self.embedding = EmbeddingBar(workspace)
        self.embedding.changed.connect(self._refresh_if_shown)
        self._newest = 0
        self.tabs = tab_buttons(self, ("Try a query", "Agents' recalls"), self._show_page)
        self._pages = stacked(
            self.split("recall", Qt.Orientation.Horizontal, (self.query.lists, 800), (self.query.side, 420)),
            self.split("recall_log", Qt.Orientation.Horizontal, (self.log.lists, 800), (self.log.side, 420)),
        )
        line = row(*self.tabs, self.embedding, stretch=(0, 0, 1))
        line.insertSpacing(2, 12)
        top = holder(line)
        self.arrange(top, self._pages).setStretch(1, 1)
        if workspace.store.is_external:  # no agent asks Ebbing about it, and nothing is written to it
            top.hide()
        else:
            timer(self, _POLL_MS, self._poll, repeat=True).start()

    def refresh(self, view_state: ViewState) -> None:
        (self.log if self._pages.currentIndex() else self.query).refresh(view_state.frame)
        self.embedding.refresh(view_state)

    def forget(self) -> None:
        for part in (self.query, self.log, self.embedding):
            part.forget()

    def _show_page(self, index: int) -> None:
        self.tabs[index].setChecked(True)
        self._pages.setCurrentIndex(index)
        self._refresh_if_shown()

    def _ask_again(self, recall: Recall) -> None:
        self.workspace.set_filter(scope=recall.scope, filter=SearchFilter(recall.query), at=None)
        self._show_page(0)

    def _poll(self) -> None:
        """Check for new vectors and recalls, which may add no event for the workspace to notice."""
        if self.isVisible():
            self.embedding.tick()
            if self._pages.currentIndex():
                self.workspace.ask("recall log", newest_recall, self._notice_recalls)

    def _notice_recalls(self, newest: int) -> None:
        if newest != self._newest:
            self._newest = newest
            self._refresh_if_shown()
