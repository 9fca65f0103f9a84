"""The warning, above every view, that this copy of a store lacks erasures."""

from functools import partial

from PySide6.QtWidgets import QFrame, QHBoxLayout

from ebbing.service.backups import (
    OutdatedCopy,
    ReplayPlan,
    ReplayResult,
    check_up_to_date,
    preview_replay,
    replay_ledger,
)
from ebbing_ui.privacy.ledger_dialogs import ask_to_disown, ask_to_replay
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, paragraph
from ebbing_ui.widgets.layouts import fill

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
        self._check()
        workspace.erased.connect(self._check)
        workspace.state_changed.connect(self._check_again)

    def _check(self) -> None:
        self._workspace.tasks.ask(self, partial(check_up_to_date, self._workspace.store), self._show)

    def _check_again(self) -> None:
        if not self.isHidden():  # it may have been disowned elsewhere
            self._check()

    def _show(self, outdated: OutdatedCopy | None) -> None:
        self.warning.say(outdated.warning if outdated else "")
        self.replay.setEnabled(self._workspace.can_change)
        self.disown.setVisible(bool(outdated and outdated.can_disown))
        self.setVisible(bool(outdated))

    def _ask(self) -> None:
        workspace, store = self._workspace, self._workspace.store

        def done(replay: ReplayResult) -> None:
            workspace.notice.emit(replay.summary, "green" if replay.proved else "red")
            workspace.verify_if_quick()
            self._check()

        def start(plan: ReplayPlan, copies: bool | None) -> None:
            workspace.verifier.cancel()
            workspace.decide(lambda reviewer: replay_ledger(store, reviewer.name, plan, copies), done)

        words = ("Bring this copy up to date?", _REPLAYING, "Replay")
        ask_to_replay(self, workspace, words, partial(preview_replay, store), start)
