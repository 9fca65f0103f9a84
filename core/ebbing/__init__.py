"""Signed, inspectable memory for AI agents. `__init__.pyi` lists the public API."""

import lazy_loader

# Each name is loaded when first used, so that `ebbing --help` and the window's start pay only for what they need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
