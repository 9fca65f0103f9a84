"""The window: one folder a view. It holds no SQL and no rules."""

import os

# pyqtgraph would otherwise take whichever Qt binding it finds first.
os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"
