"""How well a search finds a person: python tests/benchmarks/finding.py (LITBANK/people.json | NOTES.toml) [--errors]

LitBank's texts get one scope and one run each, and one memory a sentence, with no tags. Each person is sought by name.
Recall is the share of the sentences that name them which is taken or listed as possible. Precision is the share of
those found that refer to them at all. The rules were developed on every other text; the rest are held out.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from ebbing import Store


@contextmanager
def new_store():
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"EBBING_HOME": folder, "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
        with Store.open(Path(folder) / "people.ebbing") as store:
            yield store


def found(store, name, **aim):
    """The ids of the certain memories, and of the possible ones."""
    reviewer = store.reviewer("benchmark")
    certain, possible = reviewer.preview_erasure(subject=name, **aim), reviewer.possible_mentions(name, **aim)
    return {memory.id for memory in certain}, {memory.id for memory in possible}


def scored(certain, possible, wanted, right):
    every = certain | possible
    return Counter(
        people=1,
        wanted=len(wanted),
        recalled=len(every & wanted),
        found=len(every),
        right=len(every & right),
        certain=len(certain),
        certain_right=len(certain & right),
    )


def report(label, sums):
    shares = (
        ("recall", "recalled", "wanted"),
        ("precision", "right", "found"),
        ("certain", "certain_right", "certain"),
    )
    figures = (
        f"{name} {sums[part] / max(sums[whole], 1):.3f} ({sums[part]}/{sums[whole]})" for name, part, whole in shares
    )
    print(f"{label:12} {sums['people']:4} people  {'  '.join(figures)}")


def litbank(path):
    halves = [Counter(), Counter()]
    with new_store() as store:
        for number, text in enumerate(json.loads(path.read_text(encoding="utf-8"))):
            agent = store.agent(text["id"])
            ids = [agent.remember(sentence, run=text["id"]).id for sentence in text["sentences"]]
            for person in text["people"]:
                named, meant = ({ids[place] for place in person[key]} for key in ("named_in", "meant_in"))
                halves[number % 2] += scored(*found(store, person["name"], scope=text["id"]), named, meant)
    for label, sums in (("Development", halves[0]), ("Held out", halves[1]), ("All", halves[0] + halves[1])):
        report(label, sums)


if __name__ == "__main__":
    litbank(Path(sys.argv[1]))
