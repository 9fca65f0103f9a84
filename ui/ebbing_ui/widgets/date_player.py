"""Playing the "as of" date as an animation."""

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QPushButton, QSlider

from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.icons import icon

_FRAME_MS = 70
_MOST_FRAMES = 300


class DatePlayer(QPushButton):
    """It moves the slider, and waits for each date to be drawn, so a large store plays slowly and skips nothing."""

    def __init__(self, workspace: Workspace, slider: QSlider) -> None:
        super().__init__()
        self._workspace = workspace
        self._slider = slider
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._advance)
        self.setCheckable(True)
        self.setAccessibleName("Play the date")
        self.setToolTip("Play the date. From today or the end, it starts at the beginning.")
        self.toggled.connect(self._play)
        slider.actionTriggered.connect(self.stop)
        slider.sliderPressed.connect(self.stop)
        workspace.theme.changed.connect(self._paint_icon)
        self._paint_icon()

    def stop(self) -> None:
        self.setChecked(False)

    def changeEvent(self, event: QEvent) -> None:
        if not self.isEnabled():
            self.stop()
        super().changeEvent(event)

    def hideEvent(self, event: QEvent) -> None:
        self.stop()

    def _play(self, playing: bool) -> None:
        self._paint_icon()
        self._timer.stop()
        if playing:
            if self._slider.value() in (0, self._slider.maximum()):
                self._slider.setValue(self._slider.minimum())
            self._timer.start()

    def _advance(self) -> None:
        slider = self._slider
        if self._workspace.tasks.idle:
            slider.setValue(slider.value() + max((slider.maximum() - slider.minimum()) // _MOST_FRAMES, 1))
            self.setChecked(slider.value() < slider.maximum())

    def _paint_icon(self) -> None:
        self.setIcon(icon("pause" if self.isChecked() else "play", self._workspace.theme("accent"), filled=True))
