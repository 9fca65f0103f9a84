"""What commands say about a --scope that matches nothing."""

from ebbing.engine.engine import Engine
from ebbing.model.display import one_line
from ebbing.recall.explanation import has_memories
from ebbing_app.terminal import say


def note_if_empty(engine: Engine, scope: str | None) -> None:
    """A mistyped scope would otherwise look like an honest answer of nothing."""
    with engine.browse() as tx:
        if scope is not None and not has_memories(tx, scope):
            say(f"No memory has the scope {one_line(scope)}. Scopes are matched exactly.", error=True)
