"""Finding the object that `--adapter` names."""

import importlib
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError


def load_adapter(address: str) -> Any:
    """`address` is `package.module:name` or `path/to/file.py:name`. Either way, the user's own code is run."""
    where, _, name = address.rpartition(":")
    if not where or not name.isidentifier():
        raise InvalidInputError(f"{address[:200]!r} is not of the form module:name or file.py:name.")
    is_file = where.endswith(".py")
    # As `python file.py` and `python -m module` do, so that it finds its neighbours.
    sys.path.insert(0, str(Path(where).absolute().parent if is_file else Path.cwd()))
    try:
        module = _module_at(Path(where)) if is_file else importlib.import_module(where)
    except (Exception, SystemExit) as error:
        raise InvalidInputError(f"{where} cannot be loaded: {type(error).__name__}: {one_line(str(error))}") from error
    if not hasattr(module, name):
        raise InvalidInputError(f"{where} has nothing named {name}.")
    return getattr(module, name)


def _module_at(path: Path) -> ModuleType:
    loader = SourceFileLoader("ebbing_adapter", str(path))
    module = sys.modules[loader.name] = ModuleType(loader.name)
    module.__file__ = str(path.absolute())
    loader.exec_module(module)
    return module
