"""Opens every file dialog that the window offers, in the store's folder, with an agent coming and going after each."""

import json
import sys
import time
from contextlib import closing
from pathlib import Path

from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QFileDialog, QFileSystemModel, QPushButton
from shiboken6 import isValid

from ebbing.service.stores import open_store
from ebbing_ui.shell.actions import every_command
from ebbing_ui.shell.screenshots import settle
from ebbing_ui.shell.views import VIEWS
from ebbing_ui.shell.window import Window
from ebbing_ui.state.preferences import Preferences
from support.processes import python

AGENT = "import sys, ebbing\nwith ebbing.Store.open(sys.argv[1]) as s: print(s.agent('acme').remember(sys.argv[2]).id)"


def main(path):
    application, window = QApplication([]), Window(Preferences())
    page, titles, written = window.show_store(open_store(path)), [], []
    window.show()

    def shown():
        return {dialog for dialog in window.findChildren(QDialog) if dialog.isVisible()}

    def list_the_folder(dialog):
        if dialog.windowTitle() in titles:
            return
        dialog.setNameFilter("*")
        dialog.setDirectory(str(path.parent))
        model, deadline = dialog.findChild(QFileSystemModel), time.monotonic() + 30
        while not model.rowCount(model.index(str(path.parent))):
            assert time.monotonic() < deadline
            settle(page)
        settle(page)
        titles.append(dialog.windowTitle())
        written.append(python("-c", AGENT, path, f"After dialog {len(titles)}").stdout.strip())
        written.append(page.workspace.store.agent("acme").remember(f"From the window {len(titles)}").id)

    def follow(act):
        before = shown()
        act()
        settle(page)
        for dialog in shown() - before:
            list_the_folder(dialog) if isinstance(dialog, QFileDialog) else press_buttons(dialog)
            if isValid(dialog):
                dialog.reject()
        settle(page)

    def press_buttons(widget):
        for button in widget.findChildren(QAbstractButton):
            if isValid(button) and button.isVisible() and button.isEnabled() and button.text().endswith("…"):
                follow(button.click)

    with closing(window):
        settle(page)
        for _, command in list(every_command(window)):
            if command.name.endswith("…") and command.enabled(window):
                follow(lambda command=command: command.run(window))
        for view in VIEWS:
            page.show_view(view.title)
            settle(page)
            tabs = [tab for tab in page.view.findChildren(QPushButton) if tab.isCheckable() and tab.isVisible()]
            for tab in tabs or [None]:
                if tab:
                    follow(tab.click)
                press_buttons(page.view)
    print(json.dumps({"platform": application.platformName(), "titles": titles, "written": written}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
