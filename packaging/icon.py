"""The icon as a PNG, from which PyInstaller makes the formats of Windows and macOS."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from ebbing_resources import FOLDER

SVG = FOLDER / "icons" / "ebbing.svg"
_PIXELS = 1024


def render_icon(path: Path) -> Path:
    image = QImage(_PIXELS, _PIXELS, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(SVG)).render(painter)
    if not image.save(str(path)):
        raise OSError(f"{path} cannot be written.")
    return path
