"""Reading, previewing and signing policies, and setting the versions of the sources that memories are pinned to."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ebbing.decay.status import STATUS_CODE
from ebbing.engine.engine import Engine
from ebbing.engine.policies import PolicyVersion, policy_versions, signed_policy
from ebbing.external.location import is_ebbing_store
from ebbing.model.columns import Ints
from ebbing.model.display import counted, memories_counted, one_line
from ebbing.model.enums import Status
from ebbing.model.errors import InvalidInputError, TamperedError
from ebbing.model.moments import DAY
from ebbing.model.progress import Progress, no_progress
from ebbing.policy.edits import Settings, with_settings
from ebbing.policy.parser import PRESETS, parse_policy, policy_text
from ebbing.policy.rules import REVIEWER, Fades, ModelName, Policy, Strategy
from ebbing.policy.validation import problems_in, sound_policy
from ebbing.queries.inspector import Inspector
from ebbing.queries.policy_summary import forgetting_facts, gate_facts, kind_facts
from ebbing.queries.snapshot import Snapshot
from ebbing.retention.planner import InformationCache
from ebbing.retention.simulation import Codes, Simulation
from ebbing.review.store_decisions import set_policy
from ebbing.service.stores import OpenStore, engine_of, open_store

__all__ = [
    "PRESETS",
    "REVIEWER",
    "Fades",
    "ModelName",
    "Policy",
    "PolicyVersion",
    "Settings",
    "Strategy",
    "forgetting_facts",
    "gate_facts",
    "kind_facts",
    "parse_policy",
    "policy_text",
    "problems_in",
    "sound_policy",
    "with_settings",
]

NO_EFFECT = "It forgets and withholds nothing more."
# Several dates, because a policy that only forgets sooner loses nothing more in the end.
_HORIZONS = {"at once": 0, "within a week": 7, "within a month": 30, "within six months": 183, "later": 36_500}
_NAMES = tuple(_HORIZONS)


@dataclass(frozen=True)
class PolicyPreview:
    """What signing a policy would cost: the stored memories that it would forget and the one in force would not."""

    numbers: Ints  # those that go first, first
    horizons: Codes
    withheld: int  # active now, and waiting for a person under the other policy
    left_over: int  # active, and of a kind that it lacks
    new_terms: tuple[str, ...]  # kinds whose later writes expire sooner

    def when(self, index: int) -> str:
        return _NAMES[int(self.horizons[index])]

    @property
    def summary(self) -> str:
        counts = zip(_NAMES, np.bincount(self.horizons).tolist(), strict=False)
        dates = ", ".join(f"{count:,} {name}" for name, count in counts if count)
        parts = (
            len(self.numbers)
            and f"Unless they are recalled, it forgets {memories_counted(len(self.numbers))}: {dates}.",
            self.new_terms and f"New memories of these kinds expire sooner: {', '.join(self.new_terms)}.",
            self.withheld and f"It withholds {memories_counted(self.withheld)} now active, for a person to confirm.",
            self.left_over
            and f"{memories_counted(self.left_over)} of kinds it lacks will stay active, having been confirmed.",
        )
        return " ".join(part for part in parts if isinstance(part, str))


def preset_or_file(source: Path) -> str | Path:
    """A command's argument as `policy_text` takes it. A preset's name wins over a file's."""
    return str(source) if str(source) in PRESETS else source


def read_policy(source: Path) -> str:
    """The text of a preset, of a TOML file, or of the policy in force in a store."""
    if str(source) in PRESETS:
        return policy_text(str(source))
    if not os.path.lexists(source):
        raise InvalidInputError(f"{source} does not exist, and is not a preset: {', '.join(PRESETS)}.")
    if not is_ebbing_store(source):
        return policy_text(source)
    with open_store(source) as store:
        versions, intact = policy_history(store)
    if not intact:
        raise TamperedError(f"The policy in {source} is not the one that was signed.")
    return versions[-1].text


def policy_history(store: OpenStore) -> tuple[list[PolicyVersion], bool]:
    """Every version, oldest first, and whether the newest is the text that was signed."""
    with engine_of(store).browse() as tx:
        return policy_versions(tx.tables, tx.chain), signed_policy(tx.tables, tx.chain) is not None


def policy_in_force(store: OpenStore) -> PolicyVersion:
    """The newest version. It raises if agents could not use the store."""
    with engine_of(store).read() as tx:
        return policy_versions(tx.tables, tx.chain)[-1]


def create_store(path: Path, reviewer: str, policy: str | Path) -> OpenStore:
    """Make a store whose first policy is this preset or TOML file."""
    return OpenStore(Engine.open(path, create=True, policy=policy, signer=reviewer))


def sign_policy(store: OpenStore, reviewer: str, text: str, replacing: int | None = None) -> int:
    """Put a policy in force and return its version. It raises if `replacing` is no longer the newest version."""
    return set_policy(engine_of(store), store.reviewer(reviewer).name, text, replacing)


def update_sources(
    store: OpenStore, scope: str, given: str | Path | tuple[str, str], encoding: str | None
) -> list[str]:
    """Set versions from a CSV file, a folder, or one name and version. Returns lines to show, the summary last."""
    if isinstance(given, tuple):
        store.set_source_version(scope, *given)
        return [f"{one_line(given[0])} is at version {one_line(given[1])}."]
    changed = store.update_sources(scope, given, encoding=encoding)
    return [*map(one_line, changed), f"{counted(len(changed), 'source')} new or changed."]


def preview_policy(
    store: OpenStore, inspector: Inspector, policy: Policy, progress: Progress = no_progress
) -> PolicyPreview:
    """What it would forget in every scope, with regular sweeps. Stored memories keep their expiry."""
    real = inspector.present(None).snapshot
    trial, everything, information = Snapshot(real.columns, policy), real.in_scope(None), InformationCache()
    horizons = np.full(len(real), len(_HORIZONS), np.uint8)
    with engine_of(store).browse() as tx:
        before, after = (Simulation(tx, snapshot, everything, information, progress) for snapshot in (real, trial))
        for code, days in reversed(list(enumerate(_HORIZONS.values()))):
            progress("Working out what it would forget", len(_HORIZONS) - 1 - code, len(_HORIZONS))
            horizons[before.on(tx.now + days * DAY).lost_under(after.on(tx.now + days * DAY))] = code
        waiting = np.equal(after.today.statuses, STATUS_CODE[Status.PENDING])
        withheld, left_over = before.today.active & waiting, after.today.active & ~trial.of_kinds(list(policy.kinds))
    rows = np.flatnonzero((horizons < len(_HORIZONS)) & ~waiting)
    rows = rows[np.argsort(horizons[rows], kind="stable")]
    terms = tuple(kind for kind in real.policy.kinds if policy.rule(kind).expires_sooner_than(real.policy.rule(kind)))
    return PolicyPreview(real.timeline.numbers[rows], horizons[rows], int(withheld.sum()), int(left_over.sum()), terms)
