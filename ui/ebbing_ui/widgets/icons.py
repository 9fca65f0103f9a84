"""The window's few icons. Loading an icon font would take a third as long again as starting Qt."""

import tomllib
from functools import cache

from PySide6.QtGui import QColor, QIcon, QPixmap

from ebbing_resources import read_text

_SIZES = (16, 18, 32, 36, 54)
_DRAWING = """<svg xmlns="http://www.w3.org/2000/svg" width="{size}" height="{size}" viewBox="0 0 24 24">
<path d="{path}" fill="{fill}" stroke="{colour}" stroke-width="1.7" stroke-linecap="round" stroke-linejoin="round"/>
</svg>"""


def icon(name: str, colour: QColor, *, filled: bool = False) -> QIcon:
    drawn, line = QIcon(), colour.name()
    for size in _SIZES:
        picture = QPixmap()
        drawing = _DRAWING.format(size=size, path=_outlines()[name], colour=line, fill=line if filled else "none")
        picture.loadFromData(drawing.encode())
        drawn.addPixmap(picture)
    return drawn


@cache
def _outlines() -> dict[str, str]:
    return tomllib.loads(read_text("icons/outlines.toml"))
