"""The warning, above every view, that this copy of a store lacks erasures."""

from PySide6.QtWidgets import QFrame, QHBoxLayout

from ebbing.compliance.replaying import Replay, bring_up_to_date
from ebbing.engine.following import behind_warning, count_missed
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, fill, paragraph
from ebbing_ui.widgets.dialogs import Question

_REPLAYING = (
    "What the ledger records as erased is erased from this file too, for good. Later rejections, revocations and "
    "holds are applied as well."
)


class BehindBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setObjectName("top-bar")
        self.warning = paragraph(tone="red")
        self.replay = button("Replay them…", self._ask, role="danger")
        layout = fill(QHBoxLayout(self), self.warning, self.replay)
        layout.setContentsMargins(16, 6, 14, 6)
        layout.setStretch(0, 1)
        self.hide()
        self._look()
        workspace.erased.connect(self._look)

    def _look(self) -> None:
        engine = self._workspace.engine
        self._workspace.tasks.ask(self, lambda: count_missed(engine.ledger, engine.database), self._show)

    def _show(self, missed: int) -> None:
        self.warning.say(behind_warning(self._workspace.engine.path, missed) if missed else "")
        self.replay.setEnabled(self._workspace.can_change)
        self.setVisible(missed > 0)

    def _ask(self) -> None:
        workspace = self._workspace

        def done(replay: Replay) -> None:
            workspace.notice.emit(replay.summary, "green" if replay.proved else "red")
            workspace.verify_if_quick()
            self._look()

        def start() -> None:
            workspace.verifier.cancel()
            workspace.decide(lambda reviewer: bring_up_to_date(workspace.engine, reviewer.name), done)

        Question(self, "Bring this copy up to date?", _REPLAYING, "Replay", danger=True).ask(start)
