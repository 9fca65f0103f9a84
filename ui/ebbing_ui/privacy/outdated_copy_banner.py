"""The warning, above every view, that this copy of a store lacks erasures."""

from PySide6.QtWidgets import QFrame, QHBoxLayout

from ebbing.backup.replay import ReplayResult, bring_up_to_date, preview_replay
from ebbing.backup.replay_plan import ReplayPlan
from ebbing.engine.ledger_sync import behind_warning, erasures_lacking
from ebbing.signing.ledger import Entry
from ebbing_ui.privacy.ledger_dialogs import ask_to_disown, ask_to_replay
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, fill, paragraph

_REPLAYING = (
    "What the ledger records as erased is erased from this file too, permanently. Later rejections, revocations and "
    "holds are applied as well."
)


class OutdatedCopyBanner(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setObjectName("top-bar")
        self.warning = paragraph(tone="red")
        self.replay = button("Replay them…", self._ask, role="danger")
        self.disown = button("Disown…", lambda: ask_to_disown(self, workspace), hint="If it was a trial")
        layout = fill(QHBoxLayout(self), self.warning, self.disown, self.replay)
        layout.setContentsMargins(16, 6, 14, 6)
        layout.setStretch(0, 1)
        self.hide()
        self._look()
        workspace.erased.connect(self._look)
        workspace.state_changed.connect(self._look_again)

    def _look(self) -> None:
        engine = self._workspace.engine
        self._workspace.tasks.ask(self, lambda: erasures_lacking(engine.ledger, engine.database).binding, self._show)

    def _look_again(self) -> None:
        if not self.isHidden():  # it may have been disowned elsewhere
            self._look()

    def _show(self, missed: list[Entry]) -> None:
        self.warning.say(behind_warning(self._workspace.engine.path, missed) if missed else "")
        self.replay.setEnabled(self._workspace.can_change)
        self.disown.setVisible(any("file" not in entry for entry in missed))
        self.setVisible(bool(missed))

    def _ask(self) -> None:
        workspace, engine = self._workspace, self._workspace.engine

        def done(replay: ReplayResult) -> None:
            workspace.notice.emit(replay.summary, "green" if replay.proved else "red")
            workspace.verify_if_quick()
            self._look()

        def start(plan: ReplayPlan, copies: bool | None) -> None:
            workspace.verifier.cancel()
            workspace.decide(
                lambda reviewer: bring_up_to_date(engine, reviewer.name, with_copies=copies, previewed=plan), done
            )

        words = ("Bring this copy up to date?", _REPLAYING, "Replay")
        ask_to_replay(self, workspace, words, lambda copies: preview_replay(engine, copies), start)
