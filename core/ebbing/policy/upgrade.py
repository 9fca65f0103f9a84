"""Reading a policy of format 1, which has no `format` key, as one of format 2."""

import tomllib
from typing import Any

# What the default preset of format 1 did to old memories. Nobody chose it, so where it is unchanged it is dropped.
OLD_DEFAULT = "assistant"
OLD_TERMS = {
    "episode": {"expires_after_days": 90, "failed_expires_after_days": 7},
    "relation": {"expires_after_days": 180},
}
OLD_SESSION_DAYS = 1
_OLD_THRESHOLD = 0.05


def upgrade(policy: Any) -> None:
    """Changes a well-formed TOML document in place."""
    if policy.get("format", 1) != 1:
        return
    policy["format"], kinds = 2, policy["kinds"]
    for rule in kinds.values():
        if rule["tier"] == "working" and rule.get("expires_after_days", OLD_SESSION_DAYS) != OLD_SESSION_DAYS:
            rule.setdefault("session_expires_after_days", rule["expires_after_days"])
    if policy["name"] != OLD_DEFAULT:
        return
    for kind, terms in OLD_TERMS.items():
        if all(kinds.get(kind, {}).get(name) == days for name, days in terms.items()):
            for name in terms:
                del kinds[kind][name]
    note, threshold = kinds.get("note", {}), policy.get("decay", {}).get("ebbinghaus", {}).get("threshold")
    if note.get("fades") and note.get("decay", "ebbinghaus") == "ebbinghaus" and threshold in (None, _OLD_THRESHOLD):
        note["fades"] = "if_unimportant"


def old_terms(kind: str, *, in_session: bool) -> list[int]:
    """The days after which the old default made such a memory expire."""
    return [OLD_SESSION_DAYS] if in_session else list(OLD_TERMS.get(kind, {}).values())


def upgraded_text(text: str) -> str:
    """Of a well-formed policy, with its comments."""
    if tomllib.loads(text).get("format", 1) != 1:
        return text
    import tomlkit  # slow to load

    document = tomlkit.parse(text)
    upgrade(document)
    return tomlkit.dumps(document)
