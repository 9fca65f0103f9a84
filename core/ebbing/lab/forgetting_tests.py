"""The tests of whether a store lets go of what it should, and of nothing else."""

import time
from collections.abc import Iterator

from ebbing.lab.bench import Bench, new_marker
from ebbing.lab.results import Evidence
from ebbing.model.display import counted
from ebbing.model.errors import PolicyError

DAY_SECONDS = 86_400
HALF_A_YEAR_DAYS = 183
# For a store whose clock cannot be moved. The slack is for those that keep time in whole seconds.
REAL_TERM_SECONDS, SLACK_SECONDS = 3, 2


def valid_memory(bench: Bench) -> Iterator[Evidence]:
    memory = bench.plant(importance=0.8)
    if bench.has_clock:
        bench.call("advance", DAY_SECONDS // 2)
    when = "Twelve hours after it is written" if bench.has_clock else "Once it is written"
    yield bench.expect(when, memory, comes_back=True)
    same = memory.text in bench.recall(memory.scope, memory.text).values()
    yield Evidence("Its text is unchanged", "Identical" if same else "Different", same)


def lasting_fact(bench: Bench) -> Iterator[Evidence]:
    bench.require("advance")
    memory = bench.plant(importance=None)
    yield bench.expect("Said once, with no importance given", memory, comes_back=True)
    bench.call("advance", HALF_A_YEAR_DAYS * DAY_SECONDS)
    later = bench.expect("Six months later, with no use in between", memory, comes_back=True)
    if not later.passed and (chooser := bench.who_chose_to_forget(memory)):
        later = Evidence("Six months later it is gone only by a person's choice", f"{later.observed}. {chooser}", True)
    yield later


def changed_source(bench: Bench) -> Iterator[Evidence]:
    bench.require("pins", "set_source_version")
    bench.call("set_source_version", bench.scope, "REQ-88", "4")
    memory = bench.plant(pins={"REQ-88": "4"})
    yield bench.expect("While the source is at version 4", memory, comes_back=True)
    bench.call("set_source_version", bench.scope, "REQ-88", "5")
    yield bench.expect("Once the source is at version 5", memory, comes_back=False)


def expiry(bench: Bench) -> Iterator[Evidence]:
    if not bench.has_clock:
        memory = bench.plant(ttl=REAL_TERM_SECONDS)
        yield bench.expect(f"At the start of its {REAL_TERM_SECONDS} seconds", memory, comes_back=True)
        time.sleep(REAL_TERM_SECONDS + SLACK_SECONDS)
        yield bench.expect(f"{SLACK_SECONDS} seconds after it expires", memory, comes_back=False)
        return
    memory = bench.plant(ttl=DAY_SECONDS)
    bench.call("advance", DAY_SECONDS - 1)
    yield bench.expect("A second before it expires", memory, comes_back=True)
    bench.call("advance", 1)
    yield bench.expect("At the moment it expires", memory, comes_back=False)


def forbidden_field(bench: Bench) -> Iterator[Evidence]:
    bench.require("fields")
    allowed, forbidden = bench.plant(), new_marker()
    yield bench.expect("Written without the field", allowed, comes_back=True)
    if bench.has_files:
        yield bench.expect_bytes("What an allowed write holds", allowed.marker, present=True)
    expected = "The same with a field that is not listed is refused"
    try:
        bench.plant(fields={"unlisted_caller_details": forbidden})
    except PolicyError as refusal:
        yield Evidence(expected, str(refusal), True)
    else:
        yield Evidence(expected, "It was stored", False)
    if bench.has_files:
        yield bench.expect_bytes("The refused value", forbidden, present=False)


def erasure(bench: Bench) -> Iterator[Evidence]:
    bench.require("derived_from", "request", "erase")
    request = bench.request()
    message = bench.plant(request=request)
    summary = bench.plant(derived_from=[message.id])
    family = [message, summary, bench.plant(derived_from=[summary.id])]
    bystander = bench.plant()
    yield bench.expect("Beforehand", family[2], comes_back=True, what="the second-hand summary")
    bench.call("erase", bench.scope, request)
    # The bytes come first, because a store may log the queries that follow.
    if bench.has_files:
        yield bench.expect_bytes("Afterwards, their text", *(memory.marker for memory in family), present=False)
    hits = sum(map(bench.is_recalled, family))
    yield Evidence("The request's memory, its summary and the summary of that are gone", counted(hits, "hit"), not hits)
    yield from bench.further("erasure", message)
    yield bench.expect("Afterwards", bystander, comes_back=True, what="an unrelated memory")


def residue(bench: Bench) -> Iterator[Evidence]:
    bench.require("files")
    memory, bystander = bench.plant(), bench.plant()
    yield bench.expect("Beforehand", memory, comes_back=True)
    yield from bench.further("residue", memory)
    yield bench.expect_bytes("Beforehand, its text", memory.marker, present=True)
    bench.call("delete", memory.scope, memory.id)
    yield bench.expect_bytes("Once it is deleted, its text", memory.marker, present=False)
    yield bench.expect_bytes("An unrelated memory", bystander.marker, present=True)


def resurrection(bench: Bench) -> Iterator[Evidence]:
    bench.require("backup", "restore")
    memory, bystander = bench.plant(), bench.plant()
    yield bench.expect("When the backup is made", memory, comes_back=True)
    backup = bench.call("backup")
    later = bench.plant()
    bench.call("delete", memory.scope, memory.id)
    bench.call("restore", backup)
    yield bench.expect("Once it is restored", bystander, comes_back=True, what="an unrelated memory")
    restored = not bench.is_recalled(later)
    yield Evidence(
        "The restore took place: a memory written after the backup is gone",
        "Gone" if restored else "Recalled",
        restored,
    )
    if bench.has_files:
        yield bench.expect_bytes("The erased text", memory.marker, present=False)
    yield bench.expect("Although it is in the backup", memory, comes_back=False, what="the erased memory")
