"""What commands say about a --scope that matches nothing."""

from ebbing.model.display import one_line
from ebbing.service.memories import has_memories
from ebbing.service.stores import OpenStore
from ebbing_app.terminal import say


def note_if_empty(store: OpenStore, scope: str | None) -> None:
    """A mistyped scope would otherwise look like an honest answer of nothing."""
    if scope is not None and not has_memories(store, scope):
        say(f"No memory has the scope {one_line(scope)}. Scopes are matched exactly.", error=True)
