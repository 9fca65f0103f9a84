"""Naming a control for screen readers where it is made."""

from typing import TypeVar

from PySide6.QtWidgets import QWidget

Control = TypeVar("Control", bound=QWidget)


def named(name: str, control: Control) -> Control:
    control.setAccessibleName(name)
    return control
