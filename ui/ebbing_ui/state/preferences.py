"""What the window remembers between starts. It never holds memory text or searches."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings

from ebbing import home


class Preferences:
    """With `saved` off nothing is read or written, so pictures of the window do not depend on the user."""

    def __init__(self, *, saved: bool = True) -> None:
        file = str(home.config_folder() / "window.ini")
        self._settings = QSettings(file, QSettings.Format.IniFormat) if saved else None
        self._changed: dict[str, object] = {}

    @property
    def reviewer(self) -> str:
        return self.text("reviewer").strip() or home.account_name()

    @property
    def last_store(self) -> Path | None:
        path = self.text("last_store")
        return Path(path) if path and Path(path).is_file() else None

    def text(self, name: str) -> str:
        value = self._value(name)
        return value if isinstance(value, str) else ""

    def layout(self, name: str) -> QByteArray:
        value = self._value(name)
        return value if isinstance(value, QByteArray) else QByteArray()

    def set(self, name: str, value: str | QByteArray) -> None:
        self._changed[name] = value
        if self._settings:
            self._settings.setValue(name, value)

    def save(self) -> None:
        if self._settings:
            self._settings.sync()

    def _value(self, name: str) -> object:
        return self._changed.get(name, self._settings.value(name) if self._settings else None)
