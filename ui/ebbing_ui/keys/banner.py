"""The banner, above every view, for a store that has no recovery file or whose keys are unavailable."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout

from ebbing.keys.reminder import NO_RECOVERY_FILE, lacks_recovery_file
from ebbing.model.display import one_line
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, fill, paragraph

if TYPE_CHECKING:
    from ebbing_ui.keys.dialogs import KeyDialogs


class KeysBanner(QFrame):
    store_requested = Signal(object)  # the path of the store that adopted this one

    def __init__(self, workspace: Workspace, shows_demo: Callable[[], bool]) -> None:
        super().__init__()
        self._workspace, self._shows_demo = workspace, shows_demo
        self._looked_at: tuple[str | None, bool] | None = None
        self.setObjectName("top-bar")
        self.warning = paragraph(tone="amber")
        self.save = button("Save a recovery file…", lambda: self._questions.save_recovery(), role="primary")
        self.import_keys = button("Import keys…", lambda: self._questions.import_keys())
        self.lost = button("The keys are lost…", self._offer_rescue)
        layout = fill(QHBoxLayout(self), self.warning, self.save, self.import_keys, self.lost)
        layout.setContentsMargins(16, 6, 14, 6)
        layout.setStretch(0, 1)
        self.hide()
        if not workspace.visit:
            workspace.state_changed.connect(self._follow)
            workspace.verifier.changed.connect(self._follow)
            workspace.keys_changed.connect(self._look)

    @cached_property
    def _questions(self) -> "KeyDialogs":
        from ebbing_ui.keys.dialogs import KeyDialogs  # or the first rows would wait for it to load

        return KeyDialogs(self, self._workspace)

    def _offer_rescue(self) -> None:
        from ebbing_ui.keys.lost_key_dialogs import offer_rescue

        offer_rescue(self, self._workspace, self.store_requested.emit)

    def _follow(self) -> None:
        """The keyring is not asked at every write."""
        if self._workspace.view_state and self._looked_at != self._state():
            self._look()

    def _state(self) -> tuple[str | None, bool]:
        return self._workspace.engine.keys_problem, self._shows_demo()

    def _look(self) -> None:
        self._looked_at = problem, is_demo = self._state()
        engine = self._workspace.engine
        self._workspace.tasks.ask(
            self, lambda: not (problem or is_demo) and lacks_recovery_file(engine.vault), self._show
        )

    def _show(self, lacks_recovery: bool) -> None:
        engine = self._workspace.engine
        self.warning.say(engine.keys_problem or f"{one_line(engine.name, 60)} {NO_RECOVERY_FILE}")
        self.save.setVisible(not engine.keys_problem)
        for control in (self.import_keys, self.lost):
            control.setVisible(bool(engine.keys_problem))
        self.setVisible(lacks_recovery or bool(engine.keys_problem))
