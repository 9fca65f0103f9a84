# The desktop bundle, for the system that builds it. docs/install.md gives the command.
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

HERE, WORK, DIST = (Path(CONF[name]) for name in ("specpath", "workpath", "distpath"))
sys.path.insert(0, str(HERE))
from icon import SVG, render_icon
from notices import write_notices

# Commands, views, public names, national numbers' validators, and LangGraph's savers and messages are imported by name.
BY_NAME = ("ebbing", "ebbing_app", "ebbing_ui", "stdnum", "langchain_core")
BY_NAME += ("langgraph.checkpoint.sqlite", "langgraph.checkpoint.postgres")
WITH_DATA = ("ebbing", "ebbing_resources", "stdnum", "anyascii", "nicknames")
# Adapters run in an agent's own Python. Readline is under the GPL, and nothing here needs it.
LEFT_OUT = ["ebbing.integrations", "readline", "tkinter", "pytest", "PIL", "mypy"]
UNUSED_QT = ("Network", "Qml", "Quick", "PrintSupport")
UNUSED_QT_FILES = ("virtualkeyboard", "eglfs", "libqvnc", "libqgtk3", "qpdf", "qtuiotouch", "qt6qml", "qt6quick")
# What Python needs, and the X helpers that many desktops lack. The rest must be the desktop's own.
FROM_LINUX = ("python", "ssl", "crypto", "sqlite3", "ffi", "lzma", "bz2", "xcb-cursor", "xcb-icccm", "xcb-image")
FROM_LINUX += ("xcb-keysyms", "xcb-render-util", "xcb-util")
STORE_TYPE = "app.ebbing.store"

program = Analysis(
    [str(HERE / "start.py")],
    hiddenimports=[
        name for package in BY_NAME for name in collect_submodules(package, lambda name: name not in LEFT_OUT)
    ],
    datas=[*(file for package in WITH_DATA for file in collect_data_files(package)), *copy_metadata("ebbing")],
    excludes=[*LEFT_OUT, *(f"PySide6.Qt{name}" for name in UNUSED_QT)],
    # LGPL code stays in plain files, where it can be replaced.
    module_collection_mode=dict.fromkeys(("stdnum", "psycopg", "psycopg_pool", "PySide6", "shiboken6"), "py"),
)
if sys.platform == "linux":
    program.exclude_system_libraries([f"lib{name}*" for name in FROM_LINUX])
for files in (program.binaries, program.datas):
    files[:] = [entry for entry in files if not any(part in entry[0].lower() for part in UNUSED_QT_FILES)]

licences = WORK / "licences"
write_notices({Path(entry[1]) for entry in (*program.pure, *program.binaries, *program.datas) if entry[1]}, licences)
icon, modules = str(render_icon(WORK / "ebbing.png")), PYZ(program.pure)


def executable(name, *, console):
    looks = {} if sys.platform == "linux" else {"icon": icon}
    return EXE(modules, program.scripts, exclude_binaries=True, name=name, console=console, upx=False, **looks)


executables = [executable("ebbing", console=True)]
if sys.platform != "linux":
    # Started from the desktop, it must open no console. macOS takes the last one's kind for the whole bundle's.
    executables.append(executable("ebbing-window", console=False))
folder = COLLECT(*executables, program.binaries, program.datas, name="ebbing", upx=False)
shutil.copytree(licences, DIST / "ebbing" / "licences")

if sys.platform == "linux":
    shutil.copytree(HERE / "linux", DIST / "ebbing" / "desktop")
    shutil.copy(SVG, DIST / "ebbing" / "desktop")
elif sys.platform == "darwin":
    BUNDLE(
        folder,
        [(f"licences/{file.name}", str(file), "DATA") for file in licences.iterdir()],
        name="Ebbing.app",
        icon=icon,
        bundle_identifier="app.ebbing",
        version=version("ebbing"),
        info_plist={
            "CFBundleExecutable": "ebbing-window",
            "LSApplicationCategoryType": "public.app-category.developer-tools",
            "NSHighResolutionCapable": True,
            "CFBundleDocumentTypes": [
                {"CFBundleTypeName": "Ebbing store", "CFBundleTypeRole": "Editor", "LSItemContentTypes": [STORE_TYPE]}
            ],
            "UTExportedTypeDeclarations": [
                {
                    "UTTypeIdentifier": STORE_TYPE,
                    "UTTypeDescription": "Ebbing store",
                    "UTTypeConformsTo": ["public.data", "public.database"],
                    "UTTypeTagSpecification": {"public.filename-extension": ["ebbing"]},
                }
            ],
        },
    )
