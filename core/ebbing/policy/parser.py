"""A policy's text: read from a preset or a file, parsed, and upgraded from format 1."""

import os
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ebbing.model.checks import utf8_text
from ebbing.model.errors import InvalidInputError
from ebbing.policy.rules import Policy
from ebbing_resources import read_text

PRESETS = ("assistant", "regulated", "forgetful")
DEFAULT_PRESET = PRESETS[0]
MAX_POLICY_BYTES = 100_000

# What the default preset of format 1 did to old memories. Nobody chose it, so where it is unchanged it is dropped.
OLD_DEFAULT = "assistant"
OLD_TERMS = {
    "episode": {"expires_after_days": 90, "failed_expires_after_days": 7},
    "relation": {"expires_after_days": 180},
}
OLD_SESSION_DAYS = 1
_OLD_THRESHOLD = 0.05


class MalformedPolicyError(InvalidInputError):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("The policy cannot be used. " + " ".join(problems))
        self.problems = problems


def policy_text(source: object) -> str:
    """`source` is a preset's name or a file's path."""
    if isinstance(source, str) and source in PRESETS:
        return read_text(f"policies/{source}.toml")
    if not isinstance(source, str | os.PathLike):
        raise InvalidInputError(f"A policy is the path of a TOML file, or one of {', '.join(PRESETS)}.")
    try:
        with Path(source).open("rb") as file:
            raw = file.read(MAX_POLICY_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InvalidInputError(
            f"The policy file {str(source)[:200]} cannot be read: {cause}. The presets are {', '.join(PRESETS)}."
        ) from None
    if not 0 < len(raw) <= MAX_POLICY_BYTES:
        size = f"larger than the limit of {MAX_POLICY_BYTES:,} bytes" if raw else "empty (0 bytes)"
        raise InvalidInputError(f"{source} is {size}.")
    return utf8_text(raw, source)


@lru_cache(maxsize=8)
def parse_policy(text: str) -> Policy:
    """Checks the form only. `validation.problems_in` says whether the rules are sound."""
    if len(text.encode(errors="replace")) > MAX_POLICY_BYTES:
        raise MalformedPolicyError([f"It is larger than the limit of {MAX_POLICY_BYTES:,} bytes."])
    try:
        text.encode()
        document = tomllib.loads(text)
        if (policy := Policy.model_validate(document)).format == 1:
            upgrade(document)
            policy = Policy.model_validate(document)
        return policy
    except ValidationError as error:
        raise MalformedPolicyError(list(dict.fromkeys(_worded(dict(p)) for p in error.errors()[:50]))) from None
    except RecursionError:
        raise MalformedPolicyError(["It is nested too deeply."]) from None
    except ValueError as error:
        hint = " It holds a no-break space, which TOML does not take for a space." if "\xa0" in text else ""
        raise MalformedPolicyError([f"It is not valid TOML: {error}.{hint}"]) from None


def _expected_form(where: str) -> str:
    if where == "name":
        return "1 to 40 letters, digits, spaces, dots or hyphens"
    if where.endswith(".writers"):
        return "'reviewer', 'agent' or 'agent:NAME'"
    return "1 to 40 lower-case letters, digits or underscores, starting with a letter"


def _worded(problem: dict[str, object]) -> str:
    location = problem["loc"] if isinstance(problem["loc"], tuple) else ()
    where = ".".join(str(part) for part in location if isinstance(part, str) and part != "[key]")
    if location[:1] == ("kinds",) and location[2:3] == ("fades",):
        return f"kinds.{location[1]}.fades: it should be true, false or 'if_unimportant'."
    if problem["type"] == "extra_forbidden":
        return f"{where}: there is no such key."
    if problem["type"] == "missing":
        return f"{where}: it is missing."
    if problem["type"] == "string_pattern_mismatch":
        return f"{where}: it should be {_expected_form(where)}."
    return f"{where}: {str(problem['msg']).replace('Input should', 'it should')}."


def upgrade(policy: Any) -> None:
    """Changes a well-formed TOML document of format 1, which has no `format` key, into one of format 2."""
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
