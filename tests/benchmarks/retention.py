"""How much of LoCoMo's evidence is still stored after a sweep down to 55% of the memories.

python tests/benchmarks/retention.py locomo10.json
"""

import os
import sys
import tempfile
from pathlib import Path

import locomo

from ebbing import Store

KEPT_SHARE = 0.55
STRATEGIES = ("hybrid", "priority", "summarise", "lru", "fifo")
# Without [retention], only the budget deletes.
POLICY = """
name = "benchmark"
owner = "benchmark"
erasure.by = "subject"
budget = {{ memories = {memories}, strategy = "{strategy}" }}
kinds.note = {{ tier = "semantic", fades = true }}
"""


def stored_turns(conversation, strategy):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EBBING_HOME"] = folder
        policy, clock = Path(folder, "policy.toml"), locomo.Clock(conversation.turns[0].at)
        policy.write_text(POLICY.format(memories=int(KEPT_SHARE * len(conversation.turns)), strategy=strategy))
        with Store.open(Path(folder, "store.ebbing"), clock=clock, policy=policy) as store:
            ids = locomo.write(store, clock, conversation)
            store.sweep()
            stored = {memory.id for memory in store.memories()}
    return {turn for turn, id_ in ids.items() if id_ in stored}, len(stored)


def main(path):
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    conversations = locomo.load(path)
    turns = sum(len(conversation.turns) for conversation in conversations)
    for strategy in STRATEGIES:
        counts, stored = [], 0
        for conversation in conversations:
            kept, count = stored_turns(conversation, strategy)
            evidence = {turn for question in conversation.questions for turn in question.evidence}
            counts.append((len(evidence & kept), len(evidence)))
            stored += count
        retained = sum(kept for kept, _ in counts) / sum(total for _, total in counts)
        each = " ".join(f"{kept / total:.2f}" for kept, total in counts)
        print(f"{strategy:10} retains {retained:.3f} at {stored / turns:.1%} of the memories (each: {each})")


if __name__ == "__main__":
    main(sys.argv[1])
