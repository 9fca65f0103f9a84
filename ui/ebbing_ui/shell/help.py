"""The shortcut sheet and the About box."""

from importlib.metadata import version
from itertools import groupby

from PySide6.QtWidgets import QGridLayout, QLayout, QWidget

from ebbing.service.files import config_folder, data_folder
from ebbing_ui.shell.actions import LOCAL_KEYS, MENUS, Command, LocalKeys
from ebbing_ui.shell.palette import native
from ebbing_ui.widgets.basics import Label, heading
from ebbing_ui.widgets.dialogs import MessageDialog
from ebbing_ui.widgets.layouts import STRETCH, column, row
from ebbing_ui.widgets.text_blocks import Fact, FactList

_COLUMNS = (("File", "Search", "Help"), ("View", "Lists", "Charts"), ("Review", "Graph", "Dialogs"))


def all_keys() -> list[LocalKeys]:
    commands = ((menu, item) for menu, items in MENUS.items() for item in items if isinstance(item, Command))
    anywhere = (LocalKeys(menu.replace("&", ""), (c.keys,), c.name.rstrip("…")) for menu, c in commands if c.keys)
    return [*anywhere, *LOCAL_KEYS]


def shortcut_sheet(parent: QWidget) -> MessageDialog:
    sections = {where: _section(where, list(keys)) for where, keys in groupby(all_keys(), lambda keys: keys.where)}
    columns = [column(*(sections[where] for where in places), STRETCH, gap=12) for places in _COLUMNS]
    sheet = MessageDialog(parent, "Keyboard shortcuts", "Tab moves between the controls.", row(*columns, gap=32))
    sheet.setMinimumWidth(sheet.minimumSizeHint().width())
    return sheet


def about(parent: QWidget) -> MessageDialog:
    facts = FactList()
    places = (Fact("Settings", str(config_folder())), Fact("Data", str(data_folder())))
    facts.show_facts([Fact("Licence", "MIT. It uses Qt, under the LGPL."), *places])
    return MessageDialog(parent, f"Ebbing {version('ebbing')}", "An inspector for what AI agents remember.", facts)


def _section(title: str, listed: list[LocalKeys]) -> QLayout:
    grid = QGridLayout()
    grid.setVerticalSpacing(3)
    grid.setHorizontalSpacing(16)
    grid.setColumnStretch(0, 1)
    for place, (_, keys, does) in enumerate(listed):
        caps = [Label(native(key), scale=0.88) for key in keys]
        for cap in caps:
            cap.setObjectName("key")
        grid.addWidget(Label(does), place, 0)
        grid.addLayout(row(STRETCH, *caps, gap=3), place, 1)
    return column(heading(title), grid, gap=4)
