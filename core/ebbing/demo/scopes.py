"""The demo's scopes, apart from all that building it needs."""


def is_demo_scope(scope: str) -> bool:
    return scope in ("demo-intake", "demo-claims", "demo-support")
