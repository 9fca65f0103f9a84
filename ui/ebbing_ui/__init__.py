"""The window: one folder a view. It holds no SQL and no rules."""

import os

# pyqtgraph and qtawesome would otherwise take whichever Qt binding they find first.
os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"
os.environ["QT_API"] = "pyside6"
