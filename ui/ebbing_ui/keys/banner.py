"""The banner, above every view, for a store that has no recovery file or whose keys are unavailable."""

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout

from ebbing.model.display import one_line
from ebbing.service.keys import NO_RECOVERY_FILE, lacks_recovery_file
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, paragraph
from ebbing_ui.widgets.layouts import fill

if TYPE_CHECKING:
    from ebbing_ui.keys.dialogs import KeyDialogs


class KeysBanner(QFrame):
    store_requested = Signal(object)  # the path of the store that adopted this one

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._checked_for: tuple[str | None, bool] | None = None
        self.setObjectName("top-bar")
        self.warning = paragraph(tone="amber")
        self.save = button("Save a recovery file…", lambda: self._dialogs.save_recovery(), role="primary")
        self.import_keys = button("Import keys…", lambda: self._dialogs.import_keys())
        self.lost = button("The keys are lost…", self._offer_options)
        layout = fill(QHBoxLayout(self), self.warning, self.save, self.import_keys, self.lost, stretch=(1,))
        layout.setContentsMargins(16, 6, 14, 6)
        self.hide()
        if not workspace.store.is_external:
            workspace.state_changed.connect(self._follow)
            workspace.verifier.changed.connect(self._follow)
            workspace.keys_changed.connect(self._check)

    @cached_property
    def _dialogs(self) -> "KeyDialogs":
        from ebbing_ui.keys.dialogs import KeyDialogs  # or the first rows would wait for it to load

        return KeyDialogs(self, self._workspace)

    def _offer_options(self) -> None:
        from ebbing_ui.keys.lost_key_dialogs import offer_lost_key_options

        offer_lost_key_options(self, self._workspace, self.store_requested.emit)

    def _follow(self) -> None:
        """Check again only if something changed, so that the keyring is not asked at every write."""
        if self._workspace.view_state and self._checked_for != self._state():
            self._check()

    def _state(self) -> tuple[str | None, bool]:
        return self._workspace.store.keys_problem, self._workspace.shows_demo

    def _check(self) -> None:
        self._checked_for = problem, is_demo = self._state()
        store = self._workspace.store
        self._workspace.tasks.ask(self, lambda: not (problem or is_demo) and lacks_recovery_file(store), self._show)

    def _show(self, lacks_recovery: bool) -> None:
        store = self._workspace.store
        self.warning.say(store.keys_problem or f"{one_line(store.name, 60)} {NO_RECOVERY_FILE}")
        self.save.setVisible(not store.keys_problem)
        for control in (self.import_keys, self.lost):
            control.setVisible(bool(store.keys_problem))
        self.setVisible(lacks_recovery or bool(store.keys_problem))
