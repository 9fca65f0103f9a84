"""Recall@10 on LoCoMo, through the public API: python tests/benchmarks/recall.py DATA.json

It downloads the built-in embedding model into a temporary folder, unless --model-folder has it.
"""

import argparse
import hashlib
import logging
import os
import re
import tempfile
from pathlib import Path
from statistics import fmean

import locomo
import numpy as np

from ebbing import Store
from ebbing.embedding.minilm import MiniLM
from ebbing.policy.parser import policy_text

K = 10
MODELS = ("ebbinghaus", "fademem", "actr", "ttl")


class RememberingMiniLM(MiniLM):
    """The same vectors, worked out once for all the stores. A file keeps them for the next run."""

    def __init__(self, file):
        self._file = file
        self._known = {}
        if file and file.exists():
            with np.load(file) as saved:
                self._known = dict(zip(saved["digests"].tolist(), saved["vectors"], strict=True))

    def _vector(self, text):
        digest = hashlib.sha256(text.encode()).hexdigest()
        if digest not in self._known:
            self._known[digest] = super()._vector(text)
        return self._known[digest]

    def save(self):
        if self._file:
            with self._file.open("wb") as file:
                np.savez(file, digests=list(self._known), vectors=list(self._known.values()))


def policy_with(model, folder):
    text, changed = re.subn(r'(\[kinds\.note\][^[]*?decay = )"\w+"', rf'\1"{model}"', policy_text("forgetful"))
    assert changed == 1
    (folder / f"{model}.toml").write_text(text, "utf-8")
    return folder / f"{model}.toml"


def shares(agent, conversation, ids, **options):
    """For each question, the share of its evidence that is among the hits."""
    for question in conversation.questions:
        hits = {hit.id for hit in agent.recall(question.text, K, **options)}
        yield fmean(ids[turn] in hits for turn in question.evidence)


def measure(path, conversation, embedder, policy, rows):
    """Asks at the time of the conversation's last turn. `rows` names each way of asking, reinforcing last."""
    found = {}
    for ranking, function in (("keywords", None), ("hybrid", embedder)):
        clock = locomo.Clock(conversation.turns[0].at)
        with Store.open(path.with_suffix(f".{ranking}"), clock=clock, policy=policy, embedder=function) as store:
            ids = locomo.write(store, clock, conversation)
            found["active"] = [memory.status == "active" for memory in store.memories()]
            if function:
                store.embed()
            for row, options in rows.items():
                found[row, ranking] = list(shares(store.agent(conversation.id), conversation, ids, **options))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="locomo10.json, or some of its conversations")
    parser.add_argument("--model-folder", type=Path)
    parser.add_argument("--vectors", type=Path, help="a file in which to keep the embeddings between runs")
    parser.add_argument("--decay", nargs="*", choices=MODELS, default=MODELS, help="models to measure with fading on")
    parser.add_argument("--each", action="store_true", help="also print each conversation's figure")
    arguments = parser.parse_args()
    conversations = locomo.load(arguments.data)
    logging.getLogger("ebbing").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(EBBING_HOME=name, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
        with Store.open(folder / "empty.ebbing") as store:
            store.embed(download=True, model_folder=arguments.model_folder)
        embedder = RememberingMiniLM(arguments.vectors)

        def report(title, policy, rows):
            results = [
                measure(folder / f"{title}-{place}.ebbing", conversation, embedder, policy, rows)
                for place, conversation in enumerate(conversations)
            ]
            mean = {key: fmean(value for result in results for value in result[key]) for key in results[0]}
            for row in rows:
                figures = [f"{mean[row, way]:.3f}" for way in ("hybrid", "keywords")]
                print(f"| {row} | {mean['active']:.0%} | {' | '.join(figures)} |", flush=True)
                for way in ("hybrid", "keywords") if arguments.each else ():
                    print(f"    {way}:", *(f"{fmean(result[row, way]):.3f}" for result in results))

        questions = sum(len(conversation.questions) for conversation in conversations)
        print(f"{len(conversations)} conversations, {questions} questions\n")
        print(f"| Recall@{K} | Still active | Hybrid | No embedder |\n| --- | --- | --- | --- |")
        report("default", None, {"`reinforce=False`": {"reinforce": False}, "No options": {}})
        embedder.save()
        for model in arguments.decay:
            report(model, policy_with(model, folder), {f"`forgetful`, with `{model}`": {}})


if __name__ == "__main__":
    main()
