"""The demo's scopes, apart from all that building it needs."""

from collections.abc import Collection


def is_demo_scope(scope: str) -> bool:
    return scope in ("demo-intake", "demo-claims", "demo-support")


def is_demo(scopes: Collection[str]) -> bool:
    """Whether a store with these scopes holds the demo and nothing else."""
    return bool(scopes) and all(map(is_demo_scope, scopes))
