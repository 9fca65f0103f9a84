"""How well a search finds a person: python tests/benchmarks/finding.py (LITBANK.json | NOTES.toml | STORE)

LitBank's texts get one scope and one run each, and one memory a sentence, with no tags. Each person is sought by name.
Recall is the share of the sentences that name them which is taken or listed as possible. Precision is the share of
those found that refer to them at all. The rules were developed on every other text; the rest are held out.

NOTES, such as people_notes.toml, go into one scope with their runs and tags, and each person is sought with their
aliases. For a STORE, such as a demo, it times previews instead.
"""

import json
import os
import sys
import tempfile
import time
import tomllib
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

from ebbing import Store
from ebbing.engine.engine import Engine
from ebbing.erasure.selector import Selector
from ebbing.service.erasure import preview_erasure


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
            scope = f"text {number}"  # a book's title may be the name
            agent = store.agent(scope)
            ids = [agent.remember(sentence, run=scope).id for sentence in text["sentences"]]
            for person in text["people"]:
                named, meant = ({ids[place] for place in person[key]} for key in ("named_in", "meant_in"))
                halves[number % 2] += scored(*found(store, person["name"], scope=scope), named, meant)
    for label, sums in (("Development", halves[0]), ("Held out", halves[1]), ("All", halves[0] + halves[1])):
        report(label, sums)


def notes(path):
    data, sums = tomllib.loads(path.read_text(encoding="utf-8")), Counter()
    with new_store() as store:
        agent, about = store.agent("notes"), {}
        for note in data["notes"]:
            memory = agent.remember(note["text"], run=note.get("run") or None, subjects=note.get("subjects", []))
            about.setdefault(memory.id, set()).update(note.get("about", []))
        for person in data["people"]:
            theirs = {id_ for id_, keys in about.items() if person["key"] in keys}
            own = scored(*found(store, person["name"], aliases=person.get("aliases", [])), theirs, theirs)
            report(person["key"], own)
            sums += own
    report("All", sums)


def timing(path):
    with closing(Engine.open(path)) as engine:
        for subject, *aliases in (
            ["Jürgen Müller"],
            ["Ana Ruiz"],
            ["Ana Ruiz", "ana@example.com", "+44 20 7946 0958"],
            ["Maren Novak"],
        ):
            times = []
            for _ in range(9):
                start = time.process_time()
                plan = preview_erasure(Store(engine), Selector.of(subject=subject, aliases=aliases))[0].plan
                times.append(time.process_time() - start)
            print(f"{1000 * sorted(times)[4]:6.0f} ms of CPU, {len(plan.ids):5} listed: {subject}", *aliases)


if __name__ == "__main__":
    given = Path(sys.argv[1])
    {".json": litbank, ".toml": notes}.get(given.suffix, timing)(given)
