"""The menu bar, made from the list of actions."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from ebbing_ui.shell.actions import MENUS, Command, Submenu

if TYPE_CHECKING:
    from ebbing_ui.shell.window import Window


class Menus:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self._actions: list[tuple[QAction, Command]] = []
        for title, items in MENUS.items():
            menu = window.menuBar().addMenu(title)
            for item in items:
                if isinstance(item, Submenu):
                    inner = menu.addMenu(item.title)
                    inner.aboutToShow.connect(partial(self._fill_submenu, inner, item))
                elif item:
                    action = self._add(menu, item)
                    action.setShortcut(QKeySequence(item.keys))
                    self._actions.append((action, item))
                else:
                    menu.addSeparator()

    def enable_what_is_possible(self) -> None:
        for action, command in self._actions:
            action.setEnabled(bool(command.possible(self._window)))

    def fill(self, menu: QMenu, commands: Iterable[Command]) -> None:
        menu.clear()
        for command in commands:
            self._add(menu, command)

    def _fill_submenu(self, menu: QMenu, submenu: Submenu) -> None:
        self.fill(menu, submenu.commands(self._window))

    def _add(self, menu: QMenu, command: Command) -> QAction:
        action = menu.addAction(command.title)
        action.setEnabled(bool(command.possible(self._window)))
        action.setCheckable(command.ticked is not None)
        action.setChecked(bool(command.ticked))
        action.triggered.connect(lambda: command.run(self._window))
        return action
