"""The line above the views that says whose store this is."""

from PySide6.QtWidgets import QFrame, QHBoxLayout

from ebbing.model.display import counted
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import ElidedLabel, Label, button, timer
from ebbing_ui.widgets.layouts import fill


class ExternalStoreBanner(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        external = workspace.store.external
        assert external
        self._workspace = workspace
        self.setObjectName("top-bar")
        first, space, rest = external.source.title.partition(" ")  # mem0 and the like keep their own spelling
        self.note = ElidedLabel(tone="muted")
        self.skipped = button("", lambda: workspace.view_requested.emit("Health"), role="flat", tone="amber")
        self.assumed = button("What is assumed", lambda: workspace.view_requested.emit("Policy"), role="flat")
        self.columns = button("Columns…", workspace.columns_requested.emit, role="flat")
        self.reload = button("Read again", self._stop_or_reload, role="flat")
        self.import_button = button("Import…", workspace.import_requested.emit, role="flat", tone="accent")
        name = Label((first.capitalize() if first.isalpha() and first.islower() else first) + space + rest, bold=True)
        buttons = (self.skipped, self.assumed, self.columns, self.reload, self.import_button)
        layout = fill(QHBoxLayout(self), name, self.note, *buttons, stretch=(0, 1))
        layout.setContentsMargins(16, 2, 8, 2)
        self.columns.setVisible(external.source.table is not None)
        self._while_loading = timer(self, 300, self._describe)
        workspace.state_changed.connect(self._describe)
        self._describe()

    def _stop_or_reload(self) -> None:
        if (external := self._workspace.store.external) and external.is_loading:
            self._workspace.store.stop_loading()
        else:
            self._workspace.reload()

    def _describe(self) -> None:
        if external := self._workspace.store.external:
            if external.is_loading:
                self._while_loading.start()
            warning = external.shortfall or external.warning
            said = warning or " ".join([*external.source.caveats, *external.assumptions])
            self.note.say(said, "amber" if warning else "muted")
            self.reload.setText("Stop" if external.is_loading else "Read again")
            self.skipped.setText(f"{counted(external.skipped, 'row')} skipped")
            self.skipped.setVisible(bool(external.skipped))
