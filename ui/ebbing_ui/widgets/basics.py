"""Labels, buttons, icons and fonts. Text given to a label or tooltip is shown as text, never as markup."""

import html
import tomllib
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QKeySequence, QPainter, QPaintEvent, QPixmap, QShortcut
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QButtonGroup,
    QCheckBox,
    QLabel,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ebbing.model.display import visible
from ebbing_resources import read_text
from ebbing_ui.widgets.layouts import STRETCH, column, fill, row

Step = tuple[str, Callable[[], object]]


def font(scale: float = 1.0, *, bold: bool = False) -> QFont:
    scaled = QApplication.font()
    scaled.setPointSizeF(scaled.pointSizeF() * scale)
    scaled.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return scaled


def fixed_font(scale: float) -> QFont:
    fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    fixed.setStyleHint(QFont.StyleHint.Monospace)
    fixed.setPointSizeF(font(scale).pointSizeF())
    return fixed


def tooltip(text: str) -> str:
    """Text as a tooltip. Qt guesses whether one is HTML, so the only safe form is escaped HTML."""
    return f'<div style="white-space: pre-wrap">{html.escape(visible(text[:1000]))}</div>' if text else ""


def set_tone(widget: QWidget, tone: str) -> None:
    restyle(widget, "tone", tone)


def restyle(widget: QWidget, name: str, value: str) -> None:
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)
        widget.update()


class Label(QLabel):
    def __init__(
        self, text: str = "", tone: str = "", *, scale: float = 1.0, bold: bool = False, wrap: bool = False
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setFont(font(scale, bold=bold))
        if wrap:
            self.setWordWrap(True)
            self.setMinimumWidth(1)  # or one long word would widen the whole window
        self.say(text, tone)

    def say(self, text: str, tone: str | None = None) -> None:
        self.setText(visible(text))
        if tone is not None:
            set_tone(self, tone)

    def say_or_hide(self, text: str, tone: str | None = None) -> None:
        self.say(text, tone)
        self.setVisible(bool(text))


class ElidedLabel(Label):
    """One line, cut to the room there is."""

    def __init__(self, text: str = "", tone: str = "") -> None:
        super().__init__(text, tone)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def say(self, text: str, tone: str | None = None) -> None:
        super().say(text.replace("\n", " "), tone)
        self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, shown)


def heading(text: str) -> Label:
    return Label(text, scale=1.1, bold=True)


def paragraph(text: str = "", tone: str = "muted") -> Label:
    return Label(text, tone, wrap=True)


def button(text: str, action: Callable[[], object], *, role: str = "", tone: str = "", hint: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setProperty("tone", tone)
    made.setToolTip(tooltip(hint))
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.clicked.connect(lambda: action())
    return made


def check_box(text: str, checked: bool = False) -> QCheckBox:
    box = QCheckBox(text.replace("&", "&&"))  # or Qt would take it for a shortcut's mark
    box.setChecked(checked)
    return box


def timer(owner: QObject, milliseconds: int, action: Callable[[], object], *, repeat: bool = False) -> QTimer:
    """It is not yet started."""
    made = QTimer(owner, singleShot=not repeat, interval=milliseconds)
    made.timeout.connect(action)
    return made


def shortcut(owner: QWidget, key: str, action: Callable[[], object]) -> None:
    """A key that acts once however long it is held, so that it decides nothing that nobody has read."""
    context = Qt.ShortcutContext.WidgetWithChildrenShortcut
    QShortcut(QKeySequence(key), owner, context=context, autoRepeat=False).activated.connect(action)


def legend(*entries: tuple[str, str]) -> list[Label]:
    """A chart's key, from each series' name and tone."""
    return [Label(f"■ {name}", tone, scale=0.9) for name, tone in entries]


def tab_buttons(parent: QWidget, titles: Sequence[str], show_page: Callable[[int], object]) -> list[QPushButton]:
    """Buttons of which one is checked at a time, at first the first."""
    tabs, group = [button(title, partial(show_page, index)) for index, title in enumerate(titles)], QButtonGroup(parent)
    for tab in tabs:
        tab.setCheckable(True)
        group.addButton(tab)
    tabs[0].setChecked(True)
    return tabs


def check_line(passed: bool, claim: str, evidence: str) -> QBoxLayout:
    mark = Label("✓" if passed else "✕", "green" if passed else "red")
    mark.setAlignment(Qt.AlignmentFlag.AlignTop)
    words = column(paragraph(claim, "" if passed else "red"), Label(evidence, "muted", scale=0.92, wrap=True), gap=1)
    return row(mark, words, stretch=(0, 1))


def show_share(bar: QProgressBar, step: str, done: int, total: int) -> None:
    bar.setAccessibleName(step)
    bar.setRange(0, 1000 if total > 0 else 0)
    bar.setValue(min(max(1000 * done // total, 0), 1000) if total > 0 else 0)


class ProgressLine(QWidget):
    """What long work is doing. It is hidden when there is none."""

    def __init__(self) -> None:
        super().__init__()
        self._step = ElidedLabel(tone="muted")
        self._bar = QProgressBar(textVisible=False)
        fill(QVBoxLayout(self), self._step, self._bar, gap=4)
        self.hide()

    def report(self, step: str, done: int = 0, total: int = 0) -> None:
        self._step.say(f"{step}…")
        show_share(self._bar, step, done, total)
        self.show()


class EmptyState(QWidget):
    """Why there is nothing to show, and the next step."""

    def __init__(self, title: str = "", advice: str = "") -> None:
        super().__init__()
        self.title = Label(scale=1.15, bold=True, wrap=True)
        self.advice = paragraph()
        self._steps: list[Step] = []
        self.button = button("", lambda: self._steps[0][1]())
        self.other = button("", lambda: self._steps[1][1]())
        for label in (self.title, self.advice):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        parts = (STRETCH, self.title, self.advice, row(STRETCH, self.button, self.other, STRETCH), STRETCH)
        self.body = fill(QVBoxLayout(self), *parts, margin=12)
        self.explain(title, advice)

    def explain(self, title: str, advice: str = "", step: Step | None = None, other: Step | None = None) -> None:
        self.title.say(title)
        self.advice.say_or_hide(advice)
        self._steps = [offered for offered in (step, other) if offered]
        for index, widget in enumerate((self.button, self.other)):
            widget.setVisible(index < len(self._steps))
            widget.setText(self._steps[index][0] if index < len(self._steps) else "")


Control = TypeVar("Control", bound=QWidget)


def named(name: str, control: Control) -> Control:
    control.setAccessibleName(name)
    return control


_ICON_SIZES = (16, 18, 32, 36, 54)
_ICON_SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="{size}" height="{size}" viewBox="0 0 24 24">
<path d="{path}" fill="{fill}" stroke="{colour}" stroke-width="1.7" stroke-linecap="round" stroke-linejoin="round"/>
</svg>"""


def icon(name: str, colour: QColor, *, filled: bool = False) -> QIcon:
    """Drawn from an outline, since loading an icon font would add a third to Qt's start-up."""
    drawn, line = QIcon(), colour.name()
    for size in _ICON_SIZES:
        picture = QPixmap()
        drawing = _ICON_SVG.format(size=size, path=_outlines()[name], colour=line, fill=line if filled else "none")
        picture.loadFromData(drawing.encode())
        drawn.addPixmap(picture)
    return drawn


@cache
def _outlines() -> dict[str, str]:
    return tomllib.loads(read_text("icons/outlines.toml"))
