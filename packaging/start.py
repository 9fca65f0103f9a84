"""The bundle's program."""

import os
import sys

from ebbing_app.cli import main

# A program without a console has no standard streams on Windows.
for name in ("stdout", "stderr"):
    if getattr(sys, name) is None:
        setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115

if sys.platform == "linux":
    # A browser or file manager that Ebbing starts must load the system's libraries, not the bundle's.
    os.environ.pop("LD_LIBRARY_PATH", None)
    if before := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = before
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"

main()
