"""What consolidation takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ebbing.model.errors import EbbingError

MAX_FINDINGS = 5
MAX_PATTERNS = 5
MAX_FACTS = 5
MAX_STEPS = 20
MAX_TOOLS = 50
MIN_STEPS = 2
UNFINISHED = ("failed", "partial")

Model = Callable[[str], str]


class Message(NamedTuple):
    role: str  # system, user, assistant or tool
    text: str
    tool: str = ""


@dataclass(frozen=True)
class Digest:
    findings: tuple[str, ...] = ()
    approach: str = ""
    tools: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    facts: tuple[tuple[str, float], ...] = ()  # text, and confidence from 0 to 1
    steps: tuple[str, ...] = ()
    lesson: str = ""
    problem: str = ""  # why the model's answer was not used


class ModelError(EbbingError):
    """A model gave no usable answer. The message holds nothing of the prompt, the reply or the key."""
